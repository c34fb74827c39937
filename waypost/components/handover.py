"""A new token, and what to run where so that the agent gets it."""

import reflex as rx

from waypost.components.controls import button, callout, copyable, folded, link_button, shown_if
from waypost.components.forms import field, option, select
from waypost.components.wording import ago, t
from waypost.contract.host_setup import TOKEN_VARIABLE
from waypost.state.frame import Frame
from waypost.state.identity.handover import HostSetup
from waypost.state.identity.tokens import LINE_BOX, TOKEN_BOX, Tokens


def _text(value: str, label: rx.Var[str], rows: int = 2) -> rx.Component:
    box = rx.el.textarea(value=value, read_only=True, aria_label=label, spell_check=False, rows=rows)
    return copyable(box, t("common.copy_named", name=label))


def _setup(setup: HostSetup) -> rx.Component:
    return shown_if(
        setup.host == Tokens.host,
        rx.el.small(t("invitation.line.connect", host=setup.title)),
        _text(setup.ending, t("invitation.line.ending"), rows=1),
        rx.el.small(setup.instruction),
        _text(setup.text, t("setup.text")),
    )


def _what_to_run() -> rx.Component:
    hosts = rx.foreach(Tokens.handover.setups, lambda setup: option(setup.title, setup.host))
    set_up = rx.fragment(
        field(t("setup.host"), select(hosts, default_value=Tokens.host, on_change=Tokens.choose_host)),
        rx.el.div(rx.foreach(Tokens.handover.setups, _setup), class_name="setup"),
    )
    swap = rx.fragment(
        rx.el.p(rx.cond(Tokens.old_token_works, t("swap.old_works"), t("swap.old_ended"))),
        rx.el.small(t("swap.by_hand", variable=TOKEN_VARIABLE)),
        folded(t("swap.set_up_anew"), set_up),
    )
    return rx.cond(Tokens.handover.is_replacement, swap, set_up)


def _line() -> rx.Component:
    label = t("invitation.line.label")
    box = rx.el.input(id=LINE_BOX, read_only=True, aria_label=label, placeholder=t("invitation.line.gone"))
    return rx.el.div(
        rx.el.span(t("invitation.line.title", who=Tokens.who)),
        copyable(box, t("common.copy_named", name=label)),
        rx.el.small(Tokens.handover.terms),
        class_name="field",
    )


def handover() -> rx.Component:
    """Always in the dialog, though hidden: the inputs must exist before the secrets are put into them."""
    box = rx.el.input(id=TOKEN_BOX, read_only=True, aria_label=t("handover.token"), placeholder=t("handover.gone"))
    first_call = rx.cond(
        Tokens.first_call_at,
        callout(rx.el.strong(t("handover.seen")), " ", ago(Tokens.first_call_at), glyph="circle-check", tone="good"),
        callout(rx.el.strong(t("handover.unseen")), " ", t("handover.unseen_hint"), glyph="circle-dashed"),
    )
    return rx.el.div(
        _line(),
        rx.el.div(
            rx.el.span(t("handover.token")),
            copyable(box, t("handover.copy")),
            rx.el.small(t("invitation.line.or_token"), " ", t("handover.once")),
            class_name="field",
        ),
        _what_to_run(),
        rx.el.div(first_call, role="status"),
        rx.el.div(
            link_button(t("handover.open_agent"), Tokens.agent_href),
            button(t("common.done"), look="primary", on_click=Frame.close_dialog),
            class_name="dialog-buttons",
        ),
        class_name="form handover",
        hidden=Tokens.issued_id == "",
    )
