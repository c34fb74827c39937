"""The dialogs that make and end tokens."""

from typing import get_args

import reflex as rx

from waypost.components.controls import button, callout, copyable, folded, link_button, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.forms import (
    LIFETIMES,
    checkboxes,
    choice,
    duration_select,
    field,
    form,
    group,
    hidden,
    option,
    options,
    select,
    text_input,
)
from waypost.components.wording import ago, t
from waypost.contract.fields import Scope
from waypost.contract.owner.provisioning import Preset
from waypost.state.frame import Frame
from waypost.state.identity.tokens import TOKEN_BOX, HostSetup, Revoke, Tokens

_purpose, _target = Frame.dialog_subject[0], Frame.dialog_subject[1]


def connect_button(look: str = "primary") -> rx.Component:
    return button(t("connect.title"), glyph="plus", look=look, on_click=opens(Tokens, "connect"))


def identity_fields() -> rx.Component:
    return rx.fragment(
        field(t("column.name"), text_input("display_name", required=True, placeholder=t("connect.name_example"))),
        folded(
            t("connect.more"),
            field(t("connect.handle"), text_input("handle"), t("connect.handle_hint")),
            field(t("column.description"), text_input("description"), t("connect.description_hint")),
        ),
    )


def preset_choices(default: str) -> list[rx.Component]:
    return [
        choice(
            "radio",
            "preset",
            t(f"preset.{name}.title"),
            name,
            t(f"preset.{name}.hint"),
            default_checked=name == default,
        )
        for name in get_args(Preset)
    ]


def _connect_form() -> rx.Component:
    return form(
        Tokens.connect,
        identity_fields(),
        rx.el.div(
            group(t("connect.rights"), *preset_choices("report"), look="cards"),
            choice("checkbox", "team", t("connect.team"), hint=t("connect.team_hint"), default_checked=True),
            class_name="reveals for-teammate",
        ),
        choice("checkbox", "memory", t("connect.memory"), hint=t("connect.memory_hint")),
        dialog_buttons(t("connect.create")),
    )


def _issue_form() -> rx.Component:
    scopes = (
        choice("checkbox", "scope", t(f"scope.{scope}"), scope, scope, default_checked=scope == "message.send")
        for scope in get_args(Scope)
    )
    reach = (
        choice("radio", "reach", t(f"issue.reach.{name}"), name, default_checked=name == "owner")
        for name in ("owner", "everyone", "chosen")
    )
    default = select(option(t("common.you"), ""), options(Tokens.default_recipients), name="default_recipient_id")
    return form(
        Tokens.issue,
        hidden("actor_id", _target),
        hidden("opened_at", Tokens.opened_at),
        callout(t("issue.keeps_old")),
        group(t("issue.scopes"), *scopes, look="columns"),
        rx.el.div(
            group(t("issue.recipients"), *reach, look="segments"),
            checkboxes("recipient", Tokens.recipients),
            class_name="reveals",
        ),
        rx.el.div(
            field(t("issue.lifetime"), duration_select("lifetime", t("token.never"), LIFETIMES)),
            field(t("column.consumer"), select(options(Tokens.consumers), name="consumer_id", required=True)),
            class_name="side-by-side",
        ),
        folded(
            t("issue.more"),
            shown_if(
                Tokens.collections,
                group(t("issue.read_collections"), checkboxes("read_collection", Tokens.collections)),
                group(t("issue.write_collections"), checkboxes("write_collection", Tokens.collections)),
            ),
            rx.el.small(t("issue.own_collections")),
            field(t("issue.blobs"), text_input("blob_ids")),
            field(t("issue.default_recipient"), default),
        ),
        dialog_buttons(t("issue.action")),
    )


def _rotate_form() -> rx.Component:
    same = choice("radio", "preset", t("rotate.same"), "", default_checked=True)
    return form(
        Tokens.rotate,
        hidden("token_id", _target),
        callout(t("rotate.consequence"), glyph="triangle-alert", tone="warning"),
        group(t("connect.rights"), same, *preset_choices(""), look="cards"),
        choice("checkbox", "memory", t("rotate.memory"), hint=t("rotate.memory_hint")),
        dialog_buttons(t("token.rotate")),
    )


def _setup(setup: HostSetup) -> rx.Component:
    def text(value: str, label: rx.Var[str]) -> rx.Component:
        box = rx.el.textarea(value=value, read_only=True, aria_label=label, spell_check=False, rows=2)
        return copyable(box, t("common.copy_named", name=label))

    return shown_if(
        setup.host == Tokens.host,
        rx.el.small(setup.instruction),
        text(setup.text, t("setup.text")),
        rx.el.small(t("setup.with_waypost")),
        text(setup.commands, t("setup.commands")),
    )


def _handover() -> rx.Component:
    """Always in the dialog, though hidden: the input must exist before the token is put into it."""
    box = rx.el.input(id=TOKEN_BOX, read_only=True, aria_label=t("handover.token"), placeholder=t("handover.gone"))
    hosts = rx.foreach(Tokens.setups, lambda setup: option(setup.title, setup.host))
    first_call = rx.cond(
        Tokens.first_call_at,
        callout(rx.el.strong(t("handover.seen")), " ", ago(Tokens.first_call_at), glyph="circle-check", tone="good"),
        callout(rx.el.strong(t("handover.unseen")), " ", t("handover.unseen_hint"), glyph="circle-dashed"),
    )
    return rx.el.div(
        rx.el.div(
            rx.el.span(t("handover.token")),
            copyable(box, t("handover.copy")),
            rx.el.small(t("handover.once")),
            class_name="field",
        ),
        field(t("setup.host"), select(hosts, default_value=Tokens.host, on_change=Tokens.choose_host)),
        rx.el.div(rx.foreach(Tokens.setups, _setup), class_name="setup"),
        rx.el.div(first_call, role="status"),
        rx.el.div(
            link_button(t("handover.open_agent"), Tokens.agent_href),
            button(t("common.done"), look="primary", on_click=Frame.close_dialog),
            class_name="dialog-buttons",
        ),
        class_name="form handover",
        hidden=Tokens.issued_id == "",
    )


def token_dialogs() -> rx.Component:
    title = rx.match(
        rx.cond(Tokens.issued_id, "issued", _purpose),
        ("issued", t("handover.title", who=Tokens.who)),
        ("issue", t("issue.title", who=Tokens.who)),
        ("rotate", t("rotate.title", who=Tokens.who)),
        t("connect.title"),
    )
    forms = rx.match(_purpose, ("issue", _issue_form()), ("rotate", _rotate_form()), _connect_form())
    revoke = form(
        Revoke.revoke,
        hidden("token_id", Frame.dialog_subject[0]),
        rx.el.p(t("revoke.consequence")),
        dialog_buttons(t("token.revoke"), look="danger"),
    )
    return rx.fragment(
        dialog(Tokens, title, shown_if(Tokens.issued_id == "", forms), _handover(), wide=True),  # pyright: ignore[reportArgumentType]
        dialog(Revoke, t("revoke.title", who=Revoke.who), revoke),
    )
