"""Privacy rules, a live preview, and what they caught."""

from typing import Any, cast

import reflex as rx

from waypost.components.controls import badge, button, callout, code_block, icon_button, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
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
from waypost.components.layout import card, grid, page_body, row, stack
from waypost.components.table import paged_table
from waypost.components.wording import t
from waypost.pages.privacy.erasing import erase_card, erase_dialog
from waypost.state.display import Badge
from waypost.state.privacy.rules import AddRule, ChangeReach, Privacy, RuleRow, Trial
from waypost.state.privacy.wording import RULES_WITH_VALUE


def _actions() -> list[rx.Component]:
    return [option(t(f"privacy.action.{action}"), action) for action in ("redact", "block")]


def _rule(rule: RuleRow) -> rx.Component:
    # The picker shows the stored action, so it moves only once the change is saved.
    picker = select(
        shown_if(rule.value == "", option(t("privacy.action.none"), "none")),
        *_actions(),
        value=rule.action,
        aria_label=rule.label,
        on_change=lambda action: Privacy.set_rule(rule.kind, rule.value, action),
        class_name=rx.cond(rule.action == "none", "filter", "filter chosen"),
    )
    remove = icon_button(
        t("common.remove", name=rule.value), "x", on_click=Privacy.set_rule(rule.kind, rule.value, "none")
    )
    name = rx.el.div(rule.name, " ", rx.el.code(rule.value), class_name="grow", overflow_wrap="anywhere")
    return row(name, shown_if(rule.value, remove), picker, wrap="nowrap")


def _switch(enabled: str, label: str) -> rx.Component:
    return form(Privacy.switch, hidden("enabled", enabled), button(t(label), type="submit"))


def _rules() -> rx.Component:
    return card(
        t("privacy.rules"),
        shown_if(Privacy.is_paused, callout(t("privacy.is_paused"), glyph="triangle-alert", tone="warning")),
        stack(rx.foreach(Privacy.rules, _rule), spacing="2"),
        row(
            button(t("privacy.add_rule"), glyph="plus", on_click=opens(AddRule)),
            shown_if(Privacy.is_paused, _switch("yes", "privacy.turn_on")),
            shown_if(Privacy.is_enabled, _switch("no", "privacy.turn_off")),
        ),
        note=t("privacy.rules_note"),
        aside=badge(cast(Badge, Privacy.standing)),
    )


def _reach() -> rx.Component:
    files = rx.cond(Privacy.allows_uninspected, t("privacy.uninspected_hint"), t("privacy.uninspected_refused"))
    change = button(t("privacy.change_reach"), look="small", on_click=opens(ChangeReach))
    return card(t("privacy.applies_to"), rx.el.strong(Privacy.reach), rx.el.p(files), aside=change)


def _trial(result: Any, on_change: Any) -> rx.Component:
    trial = cast(Trial, result)
    sample = text_area("sample", rows=3, placeholder=t("privacy.sample_example"), on_change=on_change)
    return rx.fragment(
        field(t("privacy.sample"), sample),
        rx.el.div(
            shown_if(trial.verdict, rx.el.p(trial.verdict)),
            shown_if(trial.filtered_text, code_block(trial.filtered_text)),
            role="status",
            class_name="form",
        ),
    )


def _add_dialog() -> rx.Component:
    def noted(name: str) -> Any:
        return lambda value: AddRule.note(name, value)

    kinds = (option(t(f"rule.{kind}"), kind) for kind in RULES_WITH_VALUE)
    adding = form(
        AddRule.add,
        field(t("privacy.rule_kind"), select(*kinds, name="kind", on_change=noted("kind"))),
        field(t("privacy.rule_value"), text_input("value", required=True, on_change=noted("value"))),
        field(t("privacy.on_match"), select(*_actions(), name="action", on_change=noted("action"))),
        _trial(AddRule.trial, noted("sample")),
        dialog_buttons(t("common.add")),
    )
    return dialog(AddRule, t("privacy.add_rule"), adding)


def _reach_dialog() -> rx.Component:
    changing = form(
        ChangeReach.save,
        hidden("revision", ChangeReach.revision.to_string()),
        group(
            t("privacy.applies_to"),
            choice("radio", "selection", t("privacy.all_agents"), "all_agents", default_checked=ChangeReach.all_agents),
            choice("radio", "selection", t("issue.reach.chosen"), "chosen", default_checked=~ChangeReach.all_agents),
            look="segments",
        ),
        checkboxes("actor_id", ChangeReach.actors, ChangeReach.actor_ids),
        rx.el.small(t("privacy.also_chosen")),
        choice(
            "checkbox",
            "allow_uninspected",
            t("privacy.uninspected"),
            hint=t("privacy.uninspected_hint"),
            default_checked=ChangeReach.allows_uninspected,
        ),
        dialog_buttons(t("common.save")),
    )
    return dialog(ChangeReach, t("privacy.applies_to"), changing)


@page("/management/privacy", title=t("nav.privacy"), state=Privacy, under="/management", order=70)
def privacy() -> rx.Component:
    trial = _trial(Privacy.trial, Privacy.try_text.debounce(200))
    preview = card(t("privacy.preview"), trial, note=t("privacy.preview_note"))
    caught = card(t("privacy.audit"), paged_table(), note=t("privacy.audit_note"))
    return rx.fragment(
        page_body(grid(_rules(), stack(_reach(), preview, erase_card())), caught),
        _add_dialog(),
        _reach_dialog(),
        erase_dialog(),
    )
