"""Where an OAuth client sends the owner to be let in."""

import reflex as rx

from waypost.components.controls import button, callout, empty, fact, shown_if
from waypost.components.forms import field, form, group, hidden, option, options, select, text_input
from waypost.components.frame import page
from waypost.components.layout import card, page_body
from waypost.components.tokens import preset_choices
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.integrations.consent import Consent


def _who_asks() -> rx.Component:
    name = rx.cond(Consent.client_name, rx.el.bdi(Consent.client_name), t("consent.unnamed"))
    return rx.el.dl(
        fact(t("consent.client"), name),
        shown_if(Consent.document_host, fact(t("consent.document"), Consent.document_host)),
        fact(t("consent.redirect"), rx.el.strong(Consent.redirect_host)),
        class_name="facts",
    )


def _decision() -> rx.Component:
    request = hidden("grant_id", Consent.grant_id)
    spaces = select(options(Frame.spaces), value=Frame.space_id, on_change=Consent.choose_space)
    agents = select(
        option(t("consent.new_agent"), ""),
        options(Consent.agents),
        name="actor_id",
        value=Consent.chosen_id,
        on_change=Consent.choose_agent,
    )
    name = text_input("display_name", required=True, default_value=Consent.client_name)
    allow = form(
        Consent.allow,
        request,
        rx.el.div(
            shown_if(Frame.spaces.length() > 1, field(t("nav.space"), spaces)),  # pyright: ignore[reportAttributeAccessIssue]
            field(t("consent.act_as"), agents),
            shown_if(Consent.chosen_id == "", field(t("column.name"), name)),
            class_name="side-by-side",
        ),
        group(t("connect.rights"), *preset_choices("report"), look="cards"),
        rx.el.small(t("consent.consequence")),
        rx.el.div(
            button(t("consent.deny"), type="submit", form="deny"),
            button(t("consent.allow"), look="primary", type="submit"),
            class_name="dialog-buttons",
        ),
        key=Consent.grant_id,
    )
    return rx.fragment(allow, form(Consent.deny, request, id="deny", hidden=True, class_name=""))


@page("/consent", title=t("consent.title"), state=Consent, under="/agents", listed=False)
def consent() -> rx.Component:
    warning = callout(t("consent.warning"), glyph="triangle-alert", tone="warning")
    asking = page_body(card(t("consent.heading"), _who_asks(), warning, _decision()), narrow=True)
    answered = empty("check", t("consent.answered"), rx.el.p(t("consent.answered_hint")))
    gone = empty("timer-off", t("consent.gone"), rx.el.p(t("consent.gone_hint")))
    return rx.cond(Consent.is_answered, answered, rx.cond(Consent.grant_id, asking, gone))
