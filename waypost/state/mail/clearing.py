"""Marking mail as read, archiving it, and undoing that."""

from dataclasses import dataclass, field
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract import limits
from waypost.contract.operations import inbox
from waypost.contract.operations.operation import Operation
from waypost.contract.owner.inbox import ChangedMail
from waypost.state.actions import Form, submission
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


@needs("member")
class Clearing(Frame):
    # The last archiving, while it is offered to be undone.
    archived: rx.Field[Archived] = rx.field(default_factory=Archived)

    @submission
    async def clear(self, form: Form) -> EventSpec | None:
        """The form names a view or some threads, and how far the page that sent it had got."""
        view, thread_ids = form.optional("view"), form.all("thread_id") or None
        if not (view or thread_ids):
            return None
        wanted = {"view": view, "query": form.optional("q"), "thread_ids": thread_ids}
        if form["deed"] == "unarchive":
            await self._unarchive(thread_ids=thread_ids)
        elif form["deed"] == "archive":
            archived_ids = await self._archive(archive_id=form.request_id, through=form.number("through"), **wanted)
            if thread_ids:
                return self._move_to((await self.get_state(Inbox))._href_without(archived_ids))
        elif form["deed"] == "read":
            count = (await self._to_the_end(inbox.MARK_READ, through=form.number("through"), **wanted)).message_count
            self.toast = self._t("reader.marked_read" if count else "clearing.nothing_to_sign", count=count)
        return self._move_to(self._here(m=None)) if view else None

    @submission
    async def undo(self, form: Form) -> None:
        await self._unarchive(archive_id=form["archive_id"])

    @rx.event
    def dismiss(self) -> None:
        self.archived = Archived()

    async def _archive(self, **wanted: Any) -> set[str]:
        total = await self._to_the_end(inbox.ARCHIVE, **wanted)
        kept = self._t("clearing.kept", count=len(total.kept_thread_ids)) if total.kept_thread_ids else ""
        if total.thread_ids:
            done = self._t("clearing.archived", count=len(total.thread_ids))
            self.archived = Archived(wanted["archive_id"], f"{done} {kept}".strip())
        else:
            self.toast = kept
        return total.thread_ids

    async def _unarchive(self, **wanted: Any) -> None:
        total = await self._to_the_end(inbox.UNARCHIVE, **wanted)
        self.archived, self.toast = Archived(), self._t("clearing.unarchived", count=len(total.thread_ids))

    async def _to_the_end(self, operation: Operation[Any, ChangedMail], **fields: Any) -> _Total:
        total, cursor = _Total(), None
        while True:
            part = await self._call(operation, **fields, cursor=cursor, limit=limits.MAX_PAGE_SIZE)
            total.message_count += part.message_count
            total.thread_ids.update(part.thread_ids)
            total.kept_thread_ids.update(part.kept_thread_ids)
            if not (cursor := part.next_cursor):
                return total

    def _move_to(self, href: str) -> EventSpec | None:
        if href == self._address:
            return None
        # The page takes the address before the browser does, so that arriving there does not wipe the toast.
        self._address = href
        return rx.redirect(href)
