"""The owner's mail: a list, and the message that is open beside it."""

from dataclasses import replace
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.errors import WaypostError
from waypost.contract.operations import owner
from waypost.contract.owner.inspection import MessageRow, ObligationRow, Row, ThreadRow
from waypost.state.display import Link, Pager, Problem
from waypost.state.mail.mail_rows import MailRow, acceptance_row, message_row, thread_row, waiting_row
from waypost.state.mail.reader import Reader
from waypost.state.page import PageState
from waypost.state.presenter import Presenter

TABS = ("all", "needs_you", "new", "sent", "waiting", "agents")


class Inbox(PageState):
    tab: rx.Field[str] = rx.field("all")
    search_text: rx.Field[str] = rx.field("")
    rows: rx.Field[list[MailRow]] = rx.field(default_factory=list)
    pager: rx.Field[Pager] = rx.field(default_factory=Pager)
    empty: rx.Field[Problem] = rx.field(default_factory=Problem)
    has_agents: rx.Field[bool] = rx.field(True)
    wider_search: rx.Field[Link] = rx.field(default_factory=Link)

    open_id: rx.Field[str] = rx.field("")
    unreadable: rx.Field[Problem] = rx.field(default_factory=Problem)
    list_href: rx.Field[str] = rx.field("")
    previous_href: rx.Field[str] = rx.field("")
    next_href: rx.Field[str] = rx.field("")

    # The row that `j` and `k` have reached. With quick presses it is ahead of the message that has loaded.
    _position: int = -1

    def _href(self, message_id: str | None) -> str:
        return self._here(cursor=self._query.get("cursor"), m=message_id)

    def _request(self) -> dict[str, Any]:
        query = self.search_text or None
        sent = {"kind": "messages", "producer_id": self._viewer_id, "query": query}
        waiting = {"kind": "obligations", "producer_id": self._viewer_id, "state": "open"}
        return {
            "sent": sent,
            "waiting": sent if query else waiting,
            "agents": {"kind": "messages", "query": query} if query else {"kind": "threads", "state": "between_agents"},
        }.get(self.tab) or {"kind": "inbox", "state": None if self.tab == "all" else self.tab, "query": query}

    def _row(self, say: Presenter, record: Row) -> MailRow:
        if isinstance(record, ThreadRow):
            return thread_row(say, record, self._href(record.latest.message_id))
        if isinstance(record, ObligationRow):
            return waiting_row(say, record, self._href(record.message_id))
        assert isinstance(record, MessageRow)
        return message_row(say, record, self._href(record.message_id))

    async def _fetch(self) -> None:
        query = self._query
        self.tab = query["tab"] if query.get("tab") in TABS else "all"
        self.search_text, self.open_id = query.get("q", ""), query.get("m", "")
        await self._read_open_message()
        await self._read_list()

    async def _read_open_message(self) -> None:
        reader, self.unreadable = await self.get_state(Reader), Problem()
        if not self.open_id:
            reader._clear()
            return
        try:
            await reader._open(self.open_id, self._href, own_track=False)
        except WaypostError as refusal:
            reader._clear()
            self.unreadable = self._presenter().problem(refusal)

    async def _read_list(self) -> None:
        page = await self._call(owner.INSPECT, **self._request(), **self._paging())
        say = self._presenter(page.actors)
        rows = [self._row(say, record) for record in page.items]
        if self.tab == "needs_you" and not (self.search_text or self._query.get("cursor")):
            rows = [*await self._results_to_accept(), *rows]
        list_href = self._href(None)
        if list_href == self.list_href:
            self._keep_open_row(rows)
        self.rows, self.list_href, self.pager = rows, list_href, self._pager(page, m=None)

        self._position = place = next((place for place, row in enumerate(rows) if row.message_id == self.open_id), -1)
        self.previous_href = rows[place - 1].href if place > 0 else ""
        self.next_href = rows[place + 1].href if place + 1 < len(rows) else self.pager.next_href

        self.has_agents = bool(rows) or len((await self._call(owner.DIRECTORY)).items) > 1
        situation = "search" if self.search_text else self.tab
        self.empty = Problem(say.t(f"inbox.empty.{situation}.title"), say.t(f"inbox.empty.{situation}.text"))
        everywhere = Link(say.t("inbox.search_everywhere"), say.link("/management/messages", q=self.search_text))
        self.wider_search = everywhere if self.search_text else Link()

    async def _results_to_accept(self) -> list[MailRow]:
        page = await self._call(owner.INSPECT, kind="obligations", producer_id=self._viewer_id, state="submitted")
        say = self._presenter(page.actors)
        return [
            acceptance_row(say, task, result_id, self._href(result_id))
            for task in page.items
            if isinstance(task, ObligationRow) and (result_id := task.closed_by_message_id)
        ]

    def _keep_open_row(self, rows: list[MailRow]) -> None:
        """Reading or answering takes a message out of New or Needs you. It keeps its place until the owner moves on."""
        held = next((row for row in self.get_value("rows") if row.message_id == self.open_id), None)
        if held and all(row.key != held.key for row in rows):
            place = sum(row.time >= held.time for row in rows)
            rows.insert(place, replace(held, is_new=False, is_unread=False, badges=[], due_at=""))

    @rx.event
    def step(self, by: int) -> EventSpec | None:
        place = self._position + by
        if not 0 <= place < len(self.rows):
            return None
        self._position = place
        return rx.redirect(self.rows[place].href)
