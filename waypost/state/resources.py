"""The lists of Collections and files."""

import reflex as rx

from waypost.contract.operations import owner
from waypost.state.actions import Form, submission
from waypost.state.display import Link, Option
from waypost.state.frame import DialogState
from waypost.state.owner_views import records
from waypost.state.owner_views.record_pages import RecordsState


class Resources(RecordsState):
    tabs: rx.Field[list[Link]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        tab, self.tabs = self._tabs("tab", {name: self._t(f"resources.{name}") for name in ("collections", "files")})
        await self._list(records.FILES if tab == "files" else records.COLLECTIONS)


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
            scope=form["scope"].strip(),
        )
        await self._finish("collection.created")
