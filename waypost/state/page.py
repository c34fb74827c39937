"""The base of every page's state."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import reflex as rx

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.fields import Page
from waypost.contract.operations.operation import Role, covers
from waypost.state.display import Link, Pager
from waypost.state.frame import Frame
from waypost.state.roles import needs, role_of

# For each page's state, the states of the sections that other modules have added to it, all by name.
SECTION_STATES: defaultdict[str, list[str]] = defaultdict(list)
# Each route's least role. The browser names both the route and the state that it loads, so `load` checks both.
PAGE_ROLES: dict[str, Role] = {}
_PAGES_KEPT = 200


@needs("member")
class PageState(Frame):
    """Override `_fetch`. It runs when the page opens, and again whenever the Space changes."""

    # A cursor only leads forward, so for "Previous" this keeps the cursor that came before each, as a query string.
    # The browser holds it, where it outlasts a reload and a restart.
    earlier_cursors: rx.Field[str] = rx.field(rx.SessionStorage("", name="waypost.earlier_cursors"))
    # The copy of whichever tab paged last, for an address that is opened in a new one.
    shared_cursors: rx.Field[str] = rx.field(rx.LocalStorage("", name="waypost.earlier_cursors"))

    @rx.event
    async def load(self, route: str, state_name: str) -> None:
        url = self.router.url
        wanted = f"{url.path}?{url.query}" if url.query else url.path
        # A socket that reconnects loads the same address again. That must not close an open dialog.
        if wanted != self._address:
            await self._close_dialog()
            self.toast = ""
        if not self.form_id:
            self._renew_form_id()
        self._address = wanted
        self._views = [state_name, *SECTION_STATES.get(state_name, ())]
        of_route, of_state = PAGE_ROLES.get(route, "owner"), role_of(type(await self._state_named(state_name)))
        self._page_role = of_route if covers(of_route, of_state) else of_state
        await self._load_views()
        self.route, self.loaded = route, wanted

    def _tabs(self, name: str, labels: Mapping[str, str]) -> tuple[str, list[Link]]:
        """The tab that the query's `name` picks, or else the first; and a link to each, for `layout.tabs`."""
        first, say = next(iter(labels)), self._presenter()
        chosen = self._query[name] if self._query.get(name) in labels else first
        return chosen, [
            Link(label, say.link(self._path, **{name: None if value == first else value}), value == chosen)
            for value, label in labels.items()
        ]

    def _number(self, name: str) -> int | None:
        """A whole number from the query."""
        text = self._query.get(name)
        if text is not None and not (text.isascii() and text.isdigit() and len(text) < 16):
            raise invalid(f"`{name}` in the address must be a whole number.").because("bad_address")
        return None if text is None else int(text)

    def _paging(self) -> dict[str, Any]:
        """The `cursor` and `limit` of a list's request."""
        limit = min(self._number("limit") or limits.DEFAULT_PAGE_SIZE, limits.MAX_PAGE_SIZE)
        return {"cursor": self._query.get("cursor"), "limit": limit}

    def _pager(self, page: Page[Any], **kept: Any) -> Pager:
        cursor, earlier = self._query.get("cursor"), dict(parse_qsl(f"{self.shared_cursors}&{self.earlier_cursors}"))
        if cursor and page.next_cursor:
            self.earlier_cursors = urlencode(list((earlier | {page.next_cursor: cursor}).items())[-_PAGES_KEPT:])
            self.shared_cursors = self.earlier_cursors
        return Pager(
            previous_href=self._here(cursor=earlier.get(cursor), **kept) if cursor else "",
            next_href=self._here(cursor=page.next_cursor, **kept) if page.has_more else "",
        )
