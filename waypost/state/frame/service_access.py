"""Who uses a tab, in which Space, and the way to the service as that person."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import reflex as rx
from sqlmodel import Session

from waypost.contract import limits
from waypost.contract.errors import WaypostError, not_found, role_too_low
from waypost.contract.operations import owner
from waypost.contract.operations.operation import Operation, Output, Role, covers
from waypost.contract.owner.provisioning import ActorName
from waypost.locales import translate
from waypost.state.display import Option
from waypost.state.frame.routing import Routing
from waypost.state.guard import admin_of, current_service
from waypost.state.presenter import UNWORDED, Presenter, address
from waypost.state.roles import role_of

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
    # The viewer's, in this Space. It decides only what is drawn and asked for: the service checks each call.
    role: rx.Field[Role] = rx.field("admin")
    # The viewer's time zone, as +HH:MM. The browser keeps it, so it outlasts a restart.
    utc_offset: rx.Field[str] = rx.field(rx.SessionStorage("", name="waypost.utc_offset"))

    # The Actor of whoever is signed in: "you" on every page.
    _viewer_id: str = ""
    # The Actor whom agents address as `owner`, and write to by default.
    _owner_id: str = ""
    _space_parameter: str = ""

    @property
    def _utc_offset_minutes(self) -> int:
        given = re.fullmatch(r"([+-])(0\d|1[0-4]):([0-5]\d)", self.utc_offset)
        return int(f"{given[1]}1") * (int(given[2]) * 60 + int(given[3])) if given else 0

    @rx.var
    def viewer_id(self) -> str:
        return self._viewer_id

    @rx.var
    def is_default_owner(self) -> bool:
        """Whether the viewer is the Actor `owner`. A colleague with an owner's role is not."""
        return self._viewer_id == self._owner_id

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
            self.role,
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
        tables = current_service().custom_tables
        return await tables.read(await admin_of(self), self.space_id, role_of(type(self)), work)

    async def _write_tables(self, work: Callable[[Session], Result]) -> Result:
        """Change them. It all commits when `work` returns, and none of it if `work` raises."""
        tables = current_service().custom_tables
        return await tables.write(await admin_of(self), self.space_id, role_of(type(self)), work)

    async def _every(self, operation: Operation[Any, Any], field: str = "items") -> list[Any]:
        """All pages of a list that is known to be short."""
        page = await self._call(operation, limit=limits.MAX_PAGE_SIZE)
        found = list(getattr(page, field))
        while page.has_more:
            page = await self._call(operation, limit=limits.MAX_PAGE_SIZE, cursor=page.next_cursor)
            found += getattr(page, field)
        return found

    def _has_role(self, needed: Role) -> bool:
        return covers(self.role, needed)

    def _require_role(self, needed: Role) -> None:
        if not self._has_role(needed):
            raise role_too_low(needed)

    async def _enter_space(self, needed: Role) -> None:
        """An address that names no Space means the viewer's first in which she has the role that the page needs."""
        spaces, admin = await self._every(owner.LIST_SPACES, "spaces"), await admin_of(self)
        usual = next((space for space in spaces if covers(admin.role_in(space.space_id), needed)), spaces[0])
        wanted = self._query.get("space", usual.space_id)
        space = next((space for space in spaces if space.space_id == wanted), spaces[0])
        self.spaces = [Option(space.space_id, space.display_name) for space in spaces]
        self.space_id, self._owner_id = space.space_id, space.default_actor_id
        viewer = await current_service().as_owner(admin, space.space_id)
        self._viewer_id, self.role = viewer.actor_id, viewer.role or "member"
        self._space_parameter = "" if space is spaces[0] else space.space_id
        self.space_query = address("", {"space": self._space_parameter})
        if space.space_id != wanted:
            raise not_found("Space")
        self._require_role(needed)
