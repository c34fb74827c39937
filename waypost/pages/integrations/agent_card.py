"""The part of an Actor's page that shows its Agent Card."""

import reflex as rx

from waypost.components.controls import button, copyable, shown_if
from waypost.components.forms import form, hidden, text_input
from waypost.components.frame import section
from waypost.components.layout import card
from waypost.components.wording import t
from waypost.state.agent import AgentPage
from waypost.state.integrations.agent_card import AgentCard

profile = AgentPage.profile


@section(AgentPage, state=AgentCard, order=10)
def agent_card() -> rx.Component:
    actor = hidden("actor_id", profile.actor_id)
    description = text_input(
        "description",
        default_value=AgentCard.card_description,
        aria_label=t("card.description"),
        placeholder=t("card.description"),
        key=profile.actor_id,
    )
    publish = form(
        AgentCard.publish, actor, description, button(t("card.publish"), type="submit"), class_name="inline-form"
    )
    withdraw = form(AgentCard.withdraw, actor, button(t("card.withdraw"), look="small", type="submit"), class_name="")
    address = rx.el.input(value=AgentCard.card_url, read_only=True, aria_label=t("card.address"))
    published = rx.fragment(
        copyable(address, t("common.copy_named", name=t("card.address"))),
        shown_if(AgentCard.card_description, rx.el.p(AgentCard.card_description, dir="auto")),
        rx.el.small(t("card.who_may_call")),
    )
    return shown_if(
        ~rx.Var.create(profile.is_disabled),
        card(
            t("card.title"),
            rx.cond(AgentCard.is_published, published, publish),
            note=rx.cond(AgentCard.is_published, t("card.published_note"), t("card.note")),
            aside=shown_if(AgentCard.is_published, withdraw),
        ),
    )
