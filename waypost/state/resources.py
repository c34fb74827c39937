"""The lists of Collections and files."""

from typing import Any

import reflex as rx

from waypost.contract.operations import owner
from waypost.contract.search import NoteHits
from waypost.state.actions import Form, submission
from waypost.state.display import Link, Option
from waypost.state.files import found
from waypost.state.frame import DialogState
from waypost.state.owner_views import records, room
from waypost.state.owner_views.record_pages import RecordsState
from waypost.state.presenter import USUAL_SCOPE
from waypost.state.roles import needs
from waypost.state.table import Row


class Resources(RecordsState):
    tabs: rx.Field[list[Link]] = rx.field(default_factory=list)
    # Empty on a tab that has no search.
    search_label: rx.Field[str] = rx.field("")
    has_list: rx.Field[bool] = rx.field(True)

    async def _fetch(self) -> None:
        titles = {"collections": "resources.collections"} | found.TITLES | {room.TAB: "room.tab"}
        if not self._has_role("owner"):
            del titles["files"], titles[room.TAB]
        tab, self.tabs = self._tabs("tab", {name: self._t(title) for name, title in titles.items()})
        self.search_label = self._t(f"search.in_{tab}") if tab in found.TITLES else ""
        self.has_list = tab != room.TAB
        if not self.has_list:
            return
        if tab == "notes":
            await self._list_notes()
        elif self._has_role("owner"):
            await self._list(records.FILES if tab == "files" else records.COLLECTIONS)
        else:
            await self._list_shared()

    async def _list_shared(self) -> None:
        page = await self._call(owner.LIST_COLLECTIONS, **self._paging())
        say = self._presenter(page.actors)
        listing, hidden = records.COLLECTIONS, records.COLLECTIONS.headings(say).index(say.t("column.shared_with"))

        def shown(cells: list[Any]) -> list[Any]:
            """A member is not told whom a Collection is shared with."""
            return [cell for place, cell in enumerate(cells) if place != hidden]

        rows = [Row(each.collection_id, shown(listing.row(say, each).cells)) for each in page.items]
        self._show(page, shown(listing.headings(say)), rows, say.t("people.no_collections"))

    async def _list_notes(self) -> None:
        say, page = self._presenter(), NoteHits(items=[], next_cursor=None, has_more=False)
        if typed := self._query.get("q"):
            page = await self._call(owner.SEARCH_NOTES, query=typed, **self._paging())
        rows = [found.note_row(say, hit) for hit in page.items]
        self._show(page, map(say.t, found.NOTE_COLUMNS), rows, say.t("search.type_to_find"))


@needs("owner")
class NewCollection(DialogState):
    sources: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        self.sources = await self._actor_options()

    @submission
    async def create(self, form: Form) -> None:
        await self._call(
            owner.CREATE_COLLECTION,
            request_id=form.request_id,
            source_actor_id=form["source_actor_id"],
            display_name=form["display_name"].strip(),
            exact_name=True,
            scope=form.optional("scope") or USUAL_SCOPE,
        )
        await self._finish("collection.created")
