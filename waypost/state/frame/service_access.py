"""Who uses a tab, in which Space, and the way to the service as that person."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import reflex as rx
from sqlmodel import Session

from waypost.contract import limits
from waypost.contract.errors import WaypostError, not_found
from waypost.contract.operations import owner
from waypost.contract.operations.operation import Operation, Output
from waypost.contract.owner.provisioning import ActorName, Space
from waypost.locales import translate
from waypost.state.display import Option
from waypost.state.frame.routing import Routing
from waypost.state.guard import admin_of, current_service
from waypost.state.presenter import UNWORDED, Presenter, address

Result = TypeVar("Result")


@contextmanager
def worded_for_people() -> Iterator[None]:
    """Put this around a call to the service, so that a page never shows a sentence that was written for programs."""
    try:
        yield
    except WaypostError as refusal:
        if refusal.reason is None:
            refusal.because(UNWORDED)
        raise


class ServiceAccess(Routing, mixin=True):
    spaces: rx.Field[list[Option]] = rx.field(default_factory=list)
    space_id: rx.Field[str] = rx.field("")
    # The query to add to a link so that it stays in this Space: `?space=ID`, or nothing for the first Space.
    space_query: rx.Field[str] = rx.field("")

    # The Actor of whoever is signed in: "you" on every page.
    _viewer_id: str = ""
    # The Actor whom agents address as `owner`, and write to by default.
    _owner_id: str = ""
    _space_parameter: str = ""
    _utc_offset_minutes: int = 0

    @rx.var
    def viewer_id(self) -> str:
        return self._viewer_id

    def _t(self, key: str, /, **facts: Any) -> str:
        return translate(self.language, key, **facts)

    def _presenter(self, actors: Mapping[str, ActorName] | None = None) -> Presenter:
        return Presenter(
            self.language,
            self.space_id,
            self._viewer_id,
            self._owner_id,
            self._space_parameter,
            actors or {},
            self._utc_offset_minutes,
        )

    async def _call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        """Run an operation in this Space: one of the owner's API, or an agent's as the viewer's Actor."""
        with worded_for_people():
            service, admin = current_service(), await admin_of(self)
            if not operation.for_owner:
                return await service.call(
                    await service.as_owner(admin, self.space_id), operation, operation.parse(fields)
                )
            if "space_id" in operation.request.model_fields:
                fields["space_id"] = self.space_id
            return await service.call(admin, operation, operation.parse(fields))

    async def _read_tables(self, work: Callable[[Session], Result]) -> Result:
        """Query the tables of waypost/custom/. `work` runs in a thread, and sees one snapshot."""
        return await current_service().custom_tables.read(await admin_of(self), self.space_id, "owner", work)

    async def _write_tables(self, work: Callable[[Session], Result]) -> Result:
        """Change them. It all commits when `work` returns, and none of it if `work` raises."""
        return await current_service().custom_tables.write(await admin_of(self), self.space_id, "owner", work)

    async def _all_spaces(self) -> list[Space]:
        page = await self._call(owner.LIST_SPACES, limit=limits.MAX_PAGE_SIZE)
        spaces = list(page.spaces)
        while page.has_more:
            page = await self._call(owner.LIST_SPACES, limit=limits.MAX_PAGE_SIZE, cursor=page.next_cursor)
            spaces += page.spaces
        return spaces

    async def _enter_space(self) -> None:
        spaces = await self._all_spaces()
        wanted = self._query.get("space", spaces[0].space_id)
        space = next((space for space in spaces if space.space_id == wanted), spaces[0])
        self.spaces = [Option(space.space_id, space.display_name) for space in spaces]
        self.space_id, self._owner_id = space.space_id, space.default_actor_id
        self._viewer_id = (await current_service().as_owner(await admin_of(self), space.space_id)).actor_id
        self._space_parameter = "" if space is spaces[0] else space.space_id
        self.space_query = address("", {"space": self._space_parameter})
        if space.space_id != wanted:
            raise not_found("Space")
