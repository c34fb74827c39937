"""What every page of a tab shares: its address, its Space, its dialog, and the way to the service."""

import secrets
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import reflex as rx
from reflex.event import EventSpec
from sqlmodel import Session

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.operations import owner
from waypost.contract.operations.operation import Operation, Output
from waypost.contract.owner.inspection import DirectoryEntry
from waypost.contract.owner.provisioning import ActorName, Space
from waypost.locales import translate
from waypost.state.display import Option, Problem
from waypost.state.guard import admin_of, current_service
from waypost.state.preferences import Preferences
from waypost.state.presenter import Presenter, address

Result = TypeVar("Result")


@dataclass(frozen=True)
class Counts:
    new: int = 0
    needs_you: int = 0
    waiting: int = 0
    to_accept: int = 0


class Frame(Preferences):
    spaces: rx.Field[list[Option]] = rx.field(default_factory=list)
    space_id: rx.Field[str] = rx.field("")
    # The query to add to a link so that it stays in this Space: `?space=ID`, or nothing for the first Space.
    space_query: rx.Field[str] = rx.field("")
    counts: rx.Field[Counts] = rx.field(default_factory=Counts)

    # The route and the full address whose data the tab holds.
    route: rx.Field[str] = rx.field("")
    loaded: rx.Field[str] = rx.field("")
    # Why the page could not load, and why the last action was refused.
    failure: rx.Field[Problem] = rx.field(default_factory=Problem)
    restart_href: rx.Field[str] = rx.field("/")
    problem: rx.Field[Problem] = rx.field(default_factory=Problem)
    toast: rx.Field[str] = rx.field("")

    dialog: rx.Field[str] = rx.field("")
    dialog_subject: rx.Field[list[str]] = rx.field(default_factory=list)
    # Changes when a form succeeds. The browser keeps it, so a retry is recognised after a restart too.
    form_id: rx.Field[str] = rx.field(rx.SessionStorage("", name="waypost.form_id"))

    _address: str = ""
    _owner_id: str = ""
    _space_parameter: str = ""
    _utc_offset_minutes: int = 0
    _is_hidden: bool = False
    # The states of the page and its sections, by name.
    _views: list[str] = []

    def __setattr__(self, name: str, value: Any) -> None:
        # Reflex sends whatever is assigned. Most refreshes change little, so an equal value is dropped here.
        if name not in self.vars or name not in self.get_fields() or self.get_value(name) != value:
            super().__setattr__(name, value)

    async def _fetch(self) -> None:
        """Read what this state shows. Pages, sections and dialogs override it."""

    async def _refresh(self) -> None:
        """Read again after something in the Space changed."""
        await self._fetch()

    @property
    def _path(self) -> str:
        return urlsplit(self._address).path.rstrip("/") or "/"

    @property
    def _path_id(self) -> str:
        return unquote(self._path.rpartition("/")[2])

    @property
    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self._address).query))

    def _here(self, **changes: Any) -> str:
        """This page's address, on its first page, with some of its query changed. None removes a name."""
        return address(self._path, self._query | {"cursor": None} | changes)

    def _t(self, key: str, /, **facts: Any) -> str:
        return translate(self.language, key, **facts)

    def _presenter(self, actors: Mapping[str, ActorName] | None = None) -> Presenter:
        return Presenter(self.language, self.space_id, self._owner_id, self._space_parameter, actors or {})

    async def _call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        """Run an operation in this Space: one of the owner's API, or an agent's as the owner Actor."""
        service, admin = current_service(), await admin_of(self)
        if not operation.for_owner:
            return await service.call(await service.as_owner(admin, self.space_id), operation, operation.parse(fields))
        if "space_id" in operation.request.model_fields:
            fields["space_id"] = self.space_id
        return await service.call(admin, operation, operation.parse(fields))

    async def _read_tables(self, work: Callable[[Session], Result]) -> Result:
        """Query the tables of waypost/custom/. `work` runs in a thread, and sees one snapshot."""
        return await current_service().custom_tables.read(await admin_of(self), work)

    async def _write_tables(self, work: Callable[[Session], Result]) -> Result:
        """Change them. It all commits when `work` returns, and none of it if `work` raises."""
        return await current_service().custom_tables.write(await admin_of(self), self.space_id, work)

    async def _actor_options(self, leave_out: Collection[str] = ()) -> list[Option]:
        """The enabled Actors, for a picker."""
        say, directory = self._presenter(), await self._call(owner.DIRECTORY)
        offered = (actor for actor in directory.items if not actor.disabled and actor.actor_id not in leave_out)
        return [say.actor_option(actor) for actor in offered]

    async def _address_book(self) -> list[DirectoryEntry]:
        """The groups, and then the directory. A group can read if one of its enabled members can."""
        actors, groups = (await self._call(owner.DIRECTORY)).items, (await self._call(owner.LIST_GROUPS)).items
        readers = {actor.actor_id for actor in actors if actor.can_read and not actor.disabled}
        entries = [
            DirectoryEntry(
                actor_id=group.group_id,
                handle=group.handle,
                display_name=group.handle,
                kind="group",
                disabled=False,
                can_read=not readers.isdisjoint(group.member_ids),
            )
            for group in groups
        ]
        return [*entries, *actors]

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
        self._space_parameter = "" if space is spaces[0] else space.space_id
        self.space_query = address("", {"space": self._space_parameter})
        if space.space_id != wanted:
            raise not_found("Space")

    async def _state_named(self, name: str) -> "Frame":
        return await self.get_state(_states_by_name()[name])

    async def _load_views(self) -> None:
        try:
            await self._enter_space()
            for name in self._views:
                await (await self._state_named(name))._fetch()
            await self._count()
        except WaypostError as refusal:
            say = self._presenter()
            self.failure = say.problem(refusal)
            # "Start again" leads to this page without its query. If that is the address that failed, it leads to the
            # parent list.
            self.restart_href = say.link(self._path)
            if self.restart_href == self._address:
                self.restart_href = say.link(self._path.rpartition("/")[0].removesuffix("/messages") or "/")
        else:
            self.failure = Problem()

    async def _refresh_views(self) -> None:
        """A hidden tab shows only the count in its title. A refusal leaves what is on screen as it is."""
        if self.failure.title:
            await self._load_views()
            return
        try:
            for name in [] if self._is_hidden else filter(None, [*self._views, self.dialog]):
                await (await self._state_named(name))._refresh()
            await self._count()
        except WaypostError as refusal:
            if refusal.code is not Code.UNAUTHENTICATED:
                self.problem = self._presenter().problem(refusal)

    async def _count(self) -> None:
        counts = await self._call(owner.INBOX_COUNTS)
        to_accept = counts.to_accept_count
        self.counts = Counts(counts.new_count, counts.needs_you_count + to_accept, counts.waiting_count, to_accept)

    def _renew_form_id(self) -> None:
        self.form_id = secrets.token_urlsafe(12)

    async def _close_dialog(self) -> None:
        if self.dialog:
            (await self._state_named(self.dialog)).reset()
        self.dialog, self.dialog_subject, self.problem = "", [], Problem()

    @rx.event
    async def open_dialog(self, name: str, subject: list[str]) -> None:
        await self._close_dialog()
        self.dialog_subject = subject
        try:
            await (await self._state_named(name))._fetch()
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        else:
            self.dialog = name

    @rx.event
    async def close_dialog(self) -> None:
        await self._close_dialog()

    @rx.event
    def dismiss_problem(self) -> None:
        self.problem = Problem()

    @rx.event
    def report_fault(self) -> None:
        self.problem = Problem(self._t("error.INTERNAL_ERROR"))

    @rx.event
    async def begin_visit(self, utc_offset: str) -> None:
        """The browser has loaded the document anew. It gives its zone as +HH:MM."""
        await self._close_dialog()
        self.toast, self._is_hidden = "", False
        minutes = int(f"{utc_offset[0]}1") * (int(utc_offset[1:3]) * 60 + int(utc_offset[4:6]))
        if minutes != self._utc_offset_minutes:
            self._utc_offset_minutes = minutes
            if self.loaded:
                await self._refresh_views()

    @rx.event
    async def note_visibility(self, is_hidden: bool) -> None:
        self._is_hidden = is_hidden
        if self.loaded and not is_hidden:
            await self._refresh_views()

    @rx.event
    async def tick(self) -> None:
        if self.loaded and not self._is_hidden:
            await self._refresh_views()

    @rx.event
    async def switch_language(self) -> None:
        self.chosen_language = "en" if self.language == "zh" else "zh"
        self.toast = ""
        await self._load_views()

    @rx.event
    def search(self, form: dict[str, Any]) -> EventSpec:
        return rx.redirect(self._here(q=form["q"].strip(), m=None))

    @rx.event
    async def sign_out(self) -> AsyncIterator[EventSpec]:
        admin = await admin_of(self)
        # Drafts go first: ending the sign-in closes the socket.
        yield rx.remove_session_storage("waypost.drafts")
        await current_service().sign_ins.end(admin)


class DialogState(Frame):
    """A dialog. `_fetch` runs when it opens, with `dialog_subject` set; its vars are reset when it closes."""

    async def _refresh(self) -> None:
        """A form stays as it is while the owner fills it in."""

    async def _finish(self, toast_key: str, /, **facts: Any) -> None:
        await self._close_dialog()
        self.toast = self._t(toast_key, **facts)


@cache
def _states_by_name() -> dict[str, type[Frame]]:
    states = [Frame]
    for state in states:
        states += state.__subclasses__()
    return {state.get_name(): state for state in states}
