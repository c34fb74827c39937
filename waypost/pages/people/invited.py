"""Where a person's invitation leads."""

import reflex as rx

from waypost.components.controls import button, callout, link_button, shown_if
from waypost.components.forms import field, hidden, new_password_fields, text_input
from waypost.components.layout import stack
from waypost.components.wording import t
from waypost.contract.invitations.inviting import INVITATION_PAGE
from waypost.pages.identity.doorway import doorway, posting_form
from waypost.state.people.invited import Invited
from waypost.state.signed_out import LOGIN_PAGE


@rx.page(route=INVITATION_PAGE, title=f"{t('invited.title')} · Waypost", on_load=Invited.load)
def invitation() -> rx.Component:
    name = text_input(
        "name",
        default_value=Invited.name,
        required=True,
        read_only=Invited.is_reset,
        auto_complete="username",
        auto_capitalize="none",
    )
    error = shown_if(Invited.error, callout(Invited.error, glyph="circle-alert", tone="danger", role="alert"))
    form = posting_form(
        "/admin/invitation",
        hidden("code", Invited.code),
        error,
        field(t("invited.name"), name),
        *new_password_fields(t("settings.password")),
        rx.el.small(t("invited.length")),
        shown_if(~Invited.is_reset, rx.el.small(t("invited.known"))),
        button(rx.cond(Invited.is_reset, t("settings.set_password"), t("invited.join")), look="primary", type="submit"),
    )
    ended = shown_if(Invited.error, stack(error, link_button(t("login.action"), LOGIN_PAGE)))
    return doorway(INVITATION_PAGE, Invited.offer, Invited.other_language_href, rx.cond(Invited.code, form, ended))
