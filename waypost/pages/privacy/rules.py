"""Privacy rules, a live preview, and their audit."""

import reflex as rx

from waypost.components.controls import button, code_block, icon_button, shown_if
from waypost.components.forms import (
    checkboxes,
    choice,
    field,
    form,
    group,
    hidden,
    option,
    select,
    text_area,
    text_input,
)
from waypost.components.frame import page
from waypost.components.layout import card, grid, page_body
from waypost.components.table import paged_table
from waypost.components.wording import t
from waypost.state.privacy.rules import READY_MADE_RULES, RULES_WITH_VALUE, OwnRule, Privacy


def _ready_made(kind: str) -> rx.Component:
    return choice(
        "checkbox",
        "rule",
        t(f"rule.{kind}"),
        kind,
        default_checked=Privacy.ready_made.contains(kind),
        on_change=lambda is_on: Privacy.switch_rule(kind, is_on),
    )


def _own_rule(rule: OwnRule, place: int) -> rx.Component:
    remove = icon_button(t("common.remove", name=rule.value), "x", on_click=Privacy.remove_rule(place))
    return rx.el.span(rx.el.small(rule.label), rx.el.code(rule.value), remove, class_name="chip")


def _rules() -> rx.Component:
    add = form(
        Privacy.add_rule,
        select(
            *(option(t(f"rule.{kind}"), kind) for kind in RULES_WITH_VALUE),
            name="kind",
            aria_label=t("privacy.rule_kind"),
        ),
        text_input("value", required=True, aria_label=t("privacy.rule_value"), placeholder=t("privacy.rule_value")),
        button(t("common.add"), type="submit"),
        class_name="inline-form",
        key=Privacy.own_rules.length(),
    )
    return rx.fragment(
        group(t("privacy.ready_made"), *map(_ready_made, READY_MADE_RULES), look="columns"),
        group(t("privacy.own_rules"), rx.el.div(rx.foreach(Privacy.own_rules, _own_rule), class_name="chips"), add),
    )


def _policy() -> rx.Component:
    modes = (
        choice(
            "radio",
            "mode",
            t(f"privacy.mode.{mode}"),
            mode,
            default_checked=Privacy.mode == mode,
            on_change=Privacy.choose_mode(mode),
        )
        for mode in ("redact", "block")
    )
    selection = group(
        t("privacy.applies_to"),
        choice("radio", "selection", t("privacy.all_agents"), "all_agents", default_checked=Privacy.all_agents),
        choice("radio", "selection", t("issue.reach.chosen"), "chosen", default_checked=~Privacy.all_agents),
        look="segments",
    )
    return form(
        Privacy.save,
        hidden("revision", Privacy.revision.to_string()),
        group(t("privacy.on_match"), *modes, look="segments"),
        rx.el.div(selection, checkboxes("actor_id", Privacy.actors, Privacy.actor_ids), class_name="reveals"),
        choice(
            "checkbox",
            "allow_uninspected",
            t("privacy.uninspected"),
            hint=t("privacy.uninspected_hint"),
            default_checked=Privacy.allows_uninspected,
        ),
        choice(
            "checkbox",
            "enabled",
            t("privacy.enabled"),
            hint=t("privacy.enabled_hint"),
            default_checked=Privacy.is_enabled,
        ),
        rx.el.div(button(t("common.save"), look="primary", type="submit"), class_name="actions"),
    )


def _preview() -> rx.Component:
    sample = text_area(
        "sample", rows=6, placeholder=t("privacy.sample_example"), on_change=Privacy.try_text.debounce(200)
    )
    return card(
        t("privacy.preview"),
        field(t("privacy.sample"), sample),
        rx.el.div(
            shown_if(Privacy.verdict, rx.el.p(Privacy.verdict)),
            shown_if(Privacy.filtered_text, code_block(Privacy.filtered_text)),
            role="status",
            class_name="form",
        ),
        note=t("privacy.preview_note"),
    )


@page("/management/privacy", title=t("nav.privacy"), state=Privacy, under="/management", order=70)
def privacy() -> rx.Component:
    standing = rx.cond(
        Privacy.is_enabled,
        rx.el.span(t("privacy.is_on"), class_name="badge good"),
        rx.el.span(t("privacy.is_off"), class_name="badge"),
    )
    rules = card(
        t("privacy.rules"), _rules(), _policy(), note=t("privacy.rules_note"), aside=standing, key=Privacy.edition
    )
    return page_body(grid(rules, _preview()), card(t("privacy.audit"), paged_table(), note=t("privacy.audit_note")))
