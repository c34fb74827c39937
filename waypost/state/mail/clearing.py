"""Marking mail as read, archiving it, and undoing that."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract import limits
from waypost.contract.operations import inbox
from waypost.contract.operations.operation import Operation
from waypost.contract.owner.inbox import ChangedMail
from waypost.reflex_internals import FormData
from waypost.state.actions import Form, submitting
from waypost.state.frame import Frame
from waypost.state.mail.inbox import Inbox
from waypost.state.roles import needs


@dataclass(frozen=True)
class Archived:
    archive_id: str = ""
    text: str = ""


@dataclass
class _Total:
    message_count: int = 0
    thread_ids: set[str] = field(default_factory=set)
    kept_thread_ids: set[str] = field(default_factory=set)

    def add(self, part: ChangedMail) -> str | None:
        """Answers the cursor of the next part."""
        self.message_count += part.message_count
        self.thread_ids.update(part.thread_ids)
        self.kept_thread_ids.update(part.kept_thread_ids)
        return part.next_cursor


def _request(form: Form) -> tuple[Operation[Any, ChangedMail], dict[str, Any]]:
    threads = {"thread_ids": form.all("thread_id") or None}
    shown = threads | {"view": form.optional("view"), "query": form.optional("q"), "through": form.number("through")}
    return {
        "read": (inbox.MARK_READ, shown),
        "archive": (inbox.ARCHIVE, shown | {"archive_id": form.request_id}),
        "unarchive": (inbox.UNARCHIVE, threads | {"archive_id": form.optional("archive_id")}),
    }[form["deed"]]


@needs("member")
class Clearing(Frame):
    # The last archiving, while it is offered to be undone.
    archived: rx.Field[Archived] = rx.field(default_factory=Archived)
    # How far a job of several parts has got.
    under_way: rx.Field[str] = rx.field("")

    @rx.event
    async def clear(self, fields: FormData[str, str]) -> AsyncIterator[EventSpec | None]:
        """The form names an archiving to undo; or a view or some threads, and how far its page had got."""
        form, total, move = Form(fields), _Total(), None
        if not (form["view"] or form["thread_id"] or form["archive_id"]):
            return
        async with submitting(self):
            operation, request = _request(form)
            try:
                while cursor := total.add(await self._call(operation, **request, limit=limits.MAX_PAGE_SIZE)):
                    request["cursor"] = cursor
                    self.under_way = self._t("clearing.under_way", count=total.message_count)
                    yield None
            finally:
                self.under_way = ""
            self._report(form, total)
            if form["view"]:
                move = self._move_to(self._here(m=None))
            elif form["deed"] == "archive":
                move = self._move_to((await self.get_state(Inbox))._href_without(total.thread_ids))
        yield move

    @rx.event
    def dismiss(self) -> None:
        self.archived = Archived()

    def _report(self, form: Form, total: _Total) -> None:
        kept = self._t("clearing.kept", count=len(total.kept_thread_ids)) if total.kept_thread_ids else ""
        if form["deed"] == "read":
            count = total.message_count
            self.toast = self._t("reader.marked_read" if count else "clearing.nothing_to_sign", count=count)
        elif form["deed"] == "unarchive":
            self.archived, self.toast = Archived(), self._t("clearing.unarchived", count=len(total.thread_ids))
        elif total.thread_ids:
            done = self._t("clearing.archived", count=len(total.thread_ids))
            self.archived = Archived(form.request_id, f"{done} {kept}".strip())
        else:
            self.toast = kept

    def _move_to(self, href: str) -> EventSpec | None:
        if href == self._address:
            return None
        # The page takes the address before the browser does, so that arriving there does not wipe the toast.
        self._address = href
        return rx.redirect(href)
