"""Whom a draft is for: a list that can be edited, and warnings about those who can't read it."""

from typing import Any

import reflex as rx

from waypost.components.controls import callout, icon_button, shown_if
from waypost.components.drafts.expressions import call, handler, member, or_else
from waypost.components.drafts.store import Draft
from waypost.components.forms import hidden, option, select
from waypost.components.wording import t
from waypost.state.mail.recipients import Recipient


class Recipients:
    def __init__(self, draft: Draft, book: Any, start_ids: Any) -> None:
        self._draft, self._book = draft, book
        self.ids = draft.part("to", start_ids).to(list[str])
        self.has_group = self.ids.filter(lambda actor_id: member(book, actor_id, "is_group").bool()).bool()

    def label(self, actor_id: Any) -> Any:
        """A group can be removed while a draft names it."""
        return or_else(member(self._book, actor_id, "label"), t("draft.recipient_gone")).to(str)

    def labels(self, actor_ids: Any) -> Any:
        return actor_ids.map(self.label).join(", ")

    def editor(self) -> rx.Component:
        def chip(actor_id: Any) -> rx.Component:
            remove = handler(lambda _: self._draft.edit(to=self.ids.filter(lambda other: other != actor_id)))
            return rx.el.span(
                hidden("recipient", actor_id),
                rx.el.bdi(self.label(actor_id)),
                icon_button(t("common.remove", name=self.label(actor_id)), "x", on_click=remove),
                class_name="chip",
                key=actor_id,
            )

        def offer(each: Recipient) -> rx.Component:
            return rx.el.option(each.offered_as, value=each.actor_id, key=each.actor_id)

        book = self._book.values().to(list[Recipient])
        picker = select(
            option(t("compose.add_recipient"), ""),
            rx.foreach(book.filter(lambda each: (each.offered_as != "") & ~self.ids.contains(each.actor_id)), offer),
            value="",
            aria_label=t("compose.add_recipient"),
            required=~self.ids.bool(),
            on_change=handler(
                lambda event: self._draft.edit(to=call(self.ids, "concat", member(event, "target", "value")))
            ),
        )
        return rx.el.div(rx.foreach(self.ids, chip), picker, class_name="chips")

    def warnings(self) -> rx.Component:
        def warning(actor_id: Any) -> rx.Component:
            text, href = (member(self._book, actor_id, part).to(str) for part in ("warning", "href"))
            mend = shown_if(href, rx.el.a(t("compose.see_connections"), href=href))
            return shown_if(text, callout(text, " ", mend, glyph="triangle-alert", tone="warning"))

        return rx.foreach(self.ids, warning)
