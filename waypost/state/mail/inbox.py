"""The viewer's mail: a list of conversations, and the one that is open beside it."""

from dataclasses import replace

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.errors import WaypostError
from waypost.contract.operations import inbox, owner
from waypost.contract.owner.inbox import View
from waypost.state.display import Link, Pager, Problem
from waypost.state.files import found
from waypost.state.mail.mail_rows import MailRow, conversation_row
from waypost.state.mail.reader import Reader
from waypost.state.page import PageState

TABS: tuple[View, ...] = ("inbox", "needs_you", "new", "unsigned", "sent", "waiting", "archived", "agents")


class Inbox(PageState):
    tab: rx.Field[str] = rx.field(TABS[0])
    tab_hrefs: rx.Field[dict[str, str]] = rx.field(default_factory=dict)
    search_text: rx.Field[str] = rx.field("")
    rows: rx.Field[list[MailRow]] = rx.field(default_factory=list)
    pager: rx.Field[Pager] = rx.field(default_factory=Pager)
    empty: rx.Field[Problem] = rx.field(default_factory=Problem)
    # A Space with nobody to write to and no mail gets a welcome in place of the lists.
    is_unused: rx.Field[bool] = rx.field(False)
    also_found: rx.Field[list[found.Found]] = rx.field(default_factory=list)
    wider_search: rx.Field[Link] = rx.field(default_factory=Link)
    # Marking or archiving the view leaves alone what came after this.
    through: rx.Field[int] = rx.field(0)

    open_id: rx.Field[str] = rx.field("")
    unreadable: rx.Field[Problem] = rx.field(default_factory=Problem)
    list_href: rx.Field[str] = rx.field("")
    has_previous: rx.Field[bool] = rx.field(False)
    has_next: rx.Field[bool] = rx.field(False)

    _first_page: str = ""
    # The row that `j` and `k` have reached. With quick presses it is ahead of the conversation that has loaded.
    _position: int = -1

    def _href(self, message_id: str | None) -> str:
        return self._here(cursor=self._query.get("cursor"), m=message_id)

    async def _fetch(self) -> None:
        query = self._query
        self.tab = query["tab"] if query.get("tab") in TABS else TABS[0]
        self.tab_hrefs = {tab: self._here(tab=None if tab == TABS[0] else tab, m=None) for tab in TABS}
        self.search_text, self.open_id = query.get("q", ""), query.get("m", "")
        await self._read_list(await self._read_open_conversation())

    async def _read_open_conversation(self) -> str:
        """Answers its thread's id, or nothing."""
        reader, self.unreadable = await self.get_state(Reader), Problem()
        try:
            if self.open_id:
                return (await reader._open(self.open_id, self._href, own_track=False)).thread_id
        except WaypostError as refusal:
            self.unreadable = self._presenter().problem(refusal)
        reader._clear()
        return ""

    async def _read_list(self, open_thread_id: str) -> None:
        page = await self._call(
            inbox.LIST_CONVERSATIONS, view=self.tab, query=self.search_text or None, **self._paging()
        )
        say, is_first_page = self._presenter(page.actors), "cursor" not in self._query
        rows = [conversation_row(say, each, self._href(each.start_id)) for each in page.items]
        if self.tab == "needs_you" and is_first_page and not self.search_text:
            rows = await self._led_by_permissions(rows)
        if self._href(None) == self.list_href:
            self._keep_open_row(rows, open_thread_id)
        self.rows, self.list_href, self.pager = rows, self._href(None), self._pager(page, m=None)
        # New mail appears on the first page, so someone who is on a later one has not had it before her.
        if is_first_page or self._first_page != self._here(m=None):
            self.through, self._first_page = page.through, self._here(m=None)

        self._position = place = next((place for place, row in enumerate(rows) if row.thread_id == open_thread_id), -1)
        self.has_previous = place > 0 or not is_first_page
        self.has_next = place + 1 < len(rows) or page.has_more

        self.is_unused = not page.through and len((await self._call(owner.DIRECTORY)).items) <= 1
        situation = "page" if page.has_more or not is_first_page else "search" if self.search_text else self.tab
        self.empty = Problem(say.t(f"inbox.empty.{situation}.title"), say.t(f"inbox.empty.{situation}.text"))
        everywhere = Link(say.t("inbox.search_everywhere"), say.link("/management/messages", q=self.search_text))
        self.wider_search = everywhere if self.search_text and say.runs_space else Link()
        shown_ids = {each.latest.found_in.blob_id for each in page.items if each.latest.found_in}
        is_wanted = self.search_text and is_first_page
        self.also_found = await found.beside_mail(self._call, say, self.search_text, shown_ids) if is_wanted else []

    async def _led_by_permissions(self, rows: list[MailRow]) -> list[MailRow]:
        """Permission requests come first, since an agent does nothing while it waits for the answer."""
        page = await self._call(inbox.LIST_CONVERSATIONS, view="permissions")
        say = self._presenter(page.actors)
        leading = {each.thread_id: conversation_row(say, each, self._href(each.start_id)) for each in page.items}
        return [*leading.values(), *(row for row in rows if row.thread_id not in leading)]

    def _keep_open_row(self, rows: list[MailRow], thread_id: str) -> None:
        """Reading or answering takes a thread out of New or Needs you. It keeps its place until the viewer moves on."""
        shown = self.get_value("rows")
        held = next((row for row in shown if row.thread_id == thread_id), None)
        if held and all(row.thread_id != thread_id for row in rows):
            # Mail of one commit has one time, so there the order on the screen decides.
            below = {row.thread_id for row in shown[shown.index(held) :]}
            tied_below = sum(row.time == held.time and row.thread_id in below for row in rows)
            place = sum(row.time >= held.time for row in rows) - tied_below
            rows.insert(place, replace(held, is_new=False, is_unsigned=False, badges=[], due_at=""))

    def _href_without(self, thread_ids: set[str]) -> str:
        """Where to be once these threads have left the list: if the open one is among them, at its neighbour."""
        rows, place = self.get_value("rows"), self._position
        if place < 0 or rows[place].thread_id not in thread_ids:
            return self._address
        nearest = [*rows[place:], *reversed(rows[:place])]
        return next((row.href for row in nearest if row.thread_id not in thread_ids), self.list_href)

    @rx.event
    async def step(self, by: int) -> EventSpec | None:
        place = self._position + by
        if not 0 <= place < len(self.rows):
            page_href = self.pager.next_href if by > 0 else self.pager.previous_href
            if not page_href:
                return None
            self._address = page_href
            await self._read_list("")
            place = 0 if by > 0 else len(self.rows) - 1
        self._position = place
        return rx.redirect(self.rows[place].href if self.rows else self.list_href)
