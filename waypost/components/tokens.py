"""The dialogs that make and end tokens."""

from typing import Any, cast, get_args

import reflex as rx

from waypost.components.controls import button, callout, folded, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens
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
from waypost.components.handover import handover
from waypost.components.layout import row, stack
from waypost.components.wording import t
from waypost.contract.fields import Scope
from waypost.contract.owner.provisioning import Preset
from waypost.state.frame import Frame
from waypost.state.identity.rights import Rights
from waypost.state.identity.tokens import FindToken, Relabel, Revoke, Tokens

_purpose, _target = Frame.dialog_subject[0], Frame.dialog_subject[1]


def about_the_owner(key: str) -> rx.Var[str]:
    """Words that call the Actor `owner` "you", unless the viewer is a colleague: mail for `owner` is not hers."""
    return rx.cond(Frame.is_default_owner, t(key), t(f"to_colleague.{key}"))


def _preset_hint(name: str) -> rx.Var[str]:
    return (t if name == "teammate" else about_the_owner)(f"preset.{name}.hint")


def connect_button(look: str = "primary") -> rx.Component:
    return button(t("connect.title"), glyph="plus", look=look, on_click=opens(Tokens, "connect"))


def find_button() -> rx.Component:
    return button(t("find_token.title"), glyph="search", on_click=opens(FindToken))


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
            _preset_hint(name),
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


def _rights_fields() -> rx.Component:
    rights = cast(Rights, Tokens.rights)
    presets = (
        button(t(f"preset.{name}.title"), look="small", title=_preset_hint(name), on_click=Tokens.start_from(name))
        for name in get_args(Preset)
    )
    scopes = (
        choice(
            "checkbox",
            "scope",
            t(f"scope.{scope}"),
            scope,
            t("issue.reading_signs") if scope == "message.read" else None,
            default_checked=rx.Var.create(rights.scopes).contains(scope),
        )
        for scope in get_args(Scope)
    )
    reaches = {
        "owner": about_the_owner("issue.reach.owner"),
        "everyone": t("issue.reach.everyone"),
        "chosen": t("issue.reach.chosen"),
    }
    reach = (
        choice("radio", "reach", label, name, default_checked=rights.reach == name) for name, label in reaches.items()
    )
    default = select(
        option(about_the_owner("common.you"), ""),
        options(Tokens.default_recipients),
        name="default_recipient_id",
        default_value=rights.default_recipient_id,
    )
    more = folded(
        t("issue.more"),
        shown_if(
            Tokens.collections,
            group(t("issue.read_collections"), checkboxes("read_collection", Tokens.collections, rights.read_ids)),
            group(t("issue.write_collections"), checkboxes("write_collection", Tokens.collections, rights.write_ids)),
        ),
        rx.el.small(t("issue.own_collections")),
        field(t("issue.blobs"), text_input("blob_ids", default_value=rights.blob_ids)),
        field(t("issue.default_recipient"), default),
    )
    return rx.fragment(
        row(rx.el.small(t("issue.start_from")), *presets),
        stack(
            group(t("issue.scopes"), *scopes, look="columns"),
            rx.el.div(
                group(t("issue.recipients"), *reach, look="segments"),
                checkboxes("recipient", Tokens.recipients, rights.recipient_ids),
                class_name="reveals",
            ),
            more,
            key=f"{_target} {Tokens.refills}",
        ),
    )


def _label_field(**props: Any) -> rx.Component:
    return field(t("token.label"), text_input("label", placeholder=t("token.label_example"), **props))


def _issue_form() -> rx.Component:
    return form(
        Tokens.issue,
        hidden("actor_id", _target),
        hidden("opened_at", Tokens.opened_at),
        callout(t("issue.keeps_old")),
        _label_field(),
        _rights_fields(),
        rx.el.div(
            field(t("issue.lifetime"), duration_select("lifetime", t("token.never"), LIFETIMES)),
            field(t("column.consumer"), select(options(Tokens.consumers), name="consumer_id", required=True)),
            class_name="side-by-side",
        ),
        dialog_buttons(t("issue.action")),
    )


def _replacing_fields() -> rx.Component:
    return rx.fragment(
        hidden("token_id", _target),
        callout(t("rotate.consequence"), glyph="triangle-alert", tone="warning"),
        choice("checkbox", "keep_until_used", t("rotate.keep"), hint=t("rotate.keep_hint")),
    )


def _rights_form() -> rx.Component:
    which = select(options(Tokens.tokens), value=_target, on_change=lambda token_id: opens(Tokens, "rights", token_id))
    has_several = Tokens.tokens.length() > 1  # pyright: ignore[reportAttributeAccessIssue]
    return form(
        Tokens.change_rights,
        shown_if(has_several, field(t("rights.which"), which, t("rights.others_stay"))),
        _rights_fields(),
        _replacing_fields(),
        dialog_buttons(t("rights.action")),
    )


def token_dialogs() -> rx.Component:
    title = rx.match(
        rx.cond(Tokens.issued_id, "issued", _purpose),
        ("issued", t("handover.title", who=Tokens.who)),
        ("issue", t("issue.title", who=Tokens.who)),
        ("rights", t("rights.title", who=Tokens.who)),
        ("rotate", t("rotate.title", who=Tokens.who)),
        t("connect.title"),
    )
    rotate = form(Tokens.rotate, rx.el.p(t("rotate.same")), _replacing_fields(), dialog_buttons(t("token.rotate")))
    forms = rx.match(
        _purpose, ("issue", _issue_form()), ("rights", _rights_form()), ("rotate", rotate), _connect_form()
    )
    token = hidden("token_id", Frame.dialog_subject[0])
    relabel = form(Relabel.save, token, _label_field(default_value=Relabel.label), dialog_buttons(t("common.save")))
    revoke = confirmation(
        Revoke.revoke, t("token.revoke"), token, rx.el.strong(Revoke.name), rx.el.p(t("revoke.consequence"))
    )
    find = form(
        FindToken.find,
        field(t("find_token.value"), text_input("token", required=True, spell_check=False), t("find_token.hint")),
        dialog_buttons(t("find_token.action")),
    )
    return rx.fragment(
        dialog(Tokens, title, shown_if(Tokens.issued_id == "", forms), handover(), wide=True),  # pyright: ignore[reportArgumentType]
        dialog(Relabel, t("token.label_title"), relabel),
        dialog(Revoke, t("revoke.title", who=Revoke.who), revoke),
        dialog(FindToken, t("find_token.title"), find),
    )
