"""The part of an Actor's page that shows and manages its webhooks."""

import reflex as rx

from waypost.components.controls import badge, button, callout, copyable, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens
from waypost.components.forms import LIFETIMES, choice, field, form, group, hidden, option, options, select, text_input
from waypost.components.frame import section
from waypost.components.layout import card, grid, row
from waypost.components.table import data_table
from waypost.components.wording import t, when
from waypost.contract.webhooks import EVENT_TYPES, OWNERS_USUAL_SECONDS
from waypost.state.agent import AgentPage
from waypost.state.frame import Frame
from waypost.state.integrations.webhooks import SECRET_BOX, AddWebhook, RemoveWebhook, RenewWebhook, Webhook, Webhooks

_is_enabled = ~rx.Var.create(AgentPage.profile.is_disabled)


def _lifetime() -> rx.Component:
    lifetimes = (option(t(f"duration.{seconds}"), str(seconds)) for seconds in LIFETIMES)
    return field(t("issue.lifetime"), select(*lifetimes, name="lifetime", default_value=str(OWNERS_USUAL_SECONDS)))


def _add_form() -> rx.Component:
    box = text_input("secret", id=SECRET_BOX, required=True, spell_check=False, aria_label=t("webhook.secret"))
    secret = rx.el.div(
        rx.el.span(t("webhook.secret")),
        copyable(box, t("common.copy_named", name=t("webhook.secret"))),
        row(button(t("webhook.make_secret"), look="small", on_click=AddWebhook.make_secret)),
        rx.el.small(t("webhook.secret_hint")),
        class_name="field",
    )
    events = (
        choice("checkbox", "event_type", t(f"item_type.{name}"), event_type, default_checked=name == "message")
        for name, event_type in EVENT_TYPES.items()
    )
    token = field(t("column.token"), select(options(AddWebhook.tokens), name="token_id"), t("webhook.token_hint"))
    add = form(
        AddWebhook.add,
        field(
            t("webhook.address"), text_input("url", required=True, placeholder="https://"), t("webhook.address_hint")
        ),
        secret,
        group(t("webhook.events"), *events, look="columns"),
        grid(token, _lifetime(), at_least=200),
        dialog_buttons(t("common.add")),
    )
    return rx.cond(AddWebhook.tokens, add, callout(t("webhook.needs_token")))


def _dialogs() -> rx.Component:
    which = rx.fragment(
        hidden("subscription_id", Frame.dialog_subject[0]),
        rx.el.code(Frame.dialog_subject[1], overflow_wrap="anywhere"),
    )
    renew = form(
        RenewWebhook.renew, which, rx.el.p(t("webhook.renew_hint")), _lifetime(), dialog_buttons(t("webhook.renew"))
    )
    remove = confirmation(RemoveWebhook.remove, t("webhook.remove"), which, rx.el.p(t("webhook.remove_hint")))
    return rx.fragment(
        dialog(AddWebhook, t("webhook.add"), _add_form(), wide=True),
        dialog(RenewWebhook, t("operation.subscription.renew"), renew),
        dialog(RemoveWebhook, t("operation.subscription.remove"), remove),
    )


def _webhook(webhook: Webhook) -> rx.Component:
    subject = webhook.subscription_id, webhook.url
    renew = button(t("webhook.renew"), look="small", on_click=opens(RenewWebhook, *subject))
    remove = button(t("webhook.remove"), look="small", on_click=opens(RemoveWebhook, *subject))
    expiry = shown_if(webhook.expires_at, rx.el.span(" · ", t("webhook.until"), " ", when(webhook.expires_at)))
    return rx.el.div(
        row(
            badge(webhook.state),
            rx.el.code(webhook.url, overflow_wrap="anywhere", flex="1 1 200px"),
            row(shown_if(_is_enabled, renew), remove),
        ),
        rx.el.small(webhook.summary, expiry),
        data_table(table=webhook.last_tries),
        class_name="field",
        key=webhook.subscription_id,
    )


@section(AgentPage, state=Webhooks, order=20)
def webhooks() -> rx.Component:
    add = button(t("webhook.add"), glyph="plus", look="small", on_click=opens(AddWebhook, AgentPage.profile.actor_id))
    listed = card(
        t("webhook.title"),
        rx.foreach(Webhooks.webhooks, _webhook),
        note=t("webhook.note"),
        aside=shown_if(_is_enabled, add),
    )
    return rx.fragment(listed, _dialogs())
