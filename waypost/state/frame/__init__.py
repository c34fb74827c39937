"""What every page of a tab shares. `Frame` joins the parts in this folder, and keeps the page's data fresh."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.errors import Code, WaypostError
from waypost.contract.operations import owner, people
from waypost.contract.operations.operation import Role
from waypost.locales import other_language
from waypost.state.display import Problem
from waypost.state.frame.address_book import AddressBook
from waypost.state.frame.dialogs import Dialogs
from waypost.state.guard import admin_of, current_service
from waypost.state.preferences import Preferences
from waypost.state.roles import needs, role_of

# Where a tab keeps its drafts, in its session storage.
DRAFTS_KEY = "waypost.drafts"


@dataclass(frozen=True)
class Counts:
    new: int = 0
    needs_you: int = 0
    waiting: int = 0
    to_accept: int = 0
    unsigned: int = 0


# Reflex takes a class whose bases are all mixins for a mixin too, so the parent state is named again.
@needs("member")
class Frame(Dialogs, AddressBook, Preferences):
    counts: rx.Field[Counts] = rx.field(default_factory=Counts)
    # Why the page could not load.
    failure: rx.Field[Problem] = rx.field(default_factory=Problem)
    restart_href: rx.Field[str] = rx.field("/")
    # What a person signs in with. Empty for the admin.
    account_name: rx.Field[str] = rx.field("")

    _is_hidden: bool = False
    _visit_socket: str = ""
    # The states of the page and its sections, by name.
    _views: list[str] = []
    _page_role: Role = "owner"

    def __setattr__(self, name: str, value: Any) -> None:
        # Reflex sends whatever is assigned. Most refreshes change little, so an equal value is dropped here.
        if name not in self.vars or name not in self.get_fields() or self.get_value(name) != value:
            super().__setattr__(name, value)

    async def _load_views(self) -> None:
        try:
            await self._follow_account()
            await self._enter_space(self._page_role)
            for state in await self._allowed(self._views):
                await state._fetch()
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
        """A hidden tab reads only the count for its title. If a read fails, what is on the screen stays there."""
        if self.failure.title:
            await self._load_views()
            return
        try:
            for state in [] if self._is_hidden else await self._allowed([*self._views, self.dialog]):
                await state._refresh()
            await self._count()
        except WaypostError as refusal:
            if self.role == "member" and refusal.code in (Code.FORBIDDEN, Code.NOT_FOUND):
                # She may have left the group, or lost the share, by which she was reading this page.
                await self._load_views()
            if refusal.code is not Code.UNAUTHENTICATED and not self.failure.title:
                self.problem = self._presenter().problem(refusal)

    async def _allowed(self, names: list[str]) -> list[Dialogs]:
        states = [await self._state_named(name) for name in names if name]
        return [state for state in states if self._has_role(role_of(type(state)))]

    async def _follow_account(self) -> None:
        """A person's language goes with her to every browser. The admin's is the browser's own."""
        if (await admin_of(self)).person_id:
            account = await self._call(people.GET_ACCOUNT)
            self.account_name, self.chosen_language = account.name, account.language or self.chosen_language

    async def _count(self) -> None:
        counts = await self._call(owner.INBOX_COUNTS)
        self.counts = Counts(
            new=counts.new_count,
            needs_you=counts.needs_you_count + counts.to_accept_count,
            waiting=counts.waiting_count,
            to_accept=counts.to_accept_count,
            unsigned=counts.unread_count,
        )

    @rx.event
    async def begin_visit(self, utc_offset: str) -> None:
        """The browser has drawn a page. The first such call on a socket follows a reload, which closes any dialog."""
        is_outdated = self._is_hidden or utc_offset != self.utc_offset
        if self._visit_socket != self.router.session.session_id:
            self._visit_socket, self.toast = self.router.session.session_id, ""
            await self._close_dialog()
        self.utc_offset, self._is_hidden = utc_offset, False
        if is_outdated and self.loaded:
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
        self.chosen_language = other_language(self.language)
        self.toast = ""
        if self.account_name:
            await self._call(people.SET_LANGUAGE, language=self.chosen_language)
        await self._load_views()

    @rx.event
    async def sign_out(self) -> AsyncIterator[EventSpec]:
        admin = await admin_of(self)
        # Drafts go first: ending the sign-in closes the socket.
        yield rx.remove_session_storage(DRAFTS_KEY)
        await current_service().sign_ins.end(admin)


@needs("member")
class DialogState(Frame):
    """A dialog. `_fetch` runs when it opens, with `dialog_subject` set; its vars are reset when it closes."""

    async def _refresh(self) -> None:
        """A form stays as it is while the owner fills it in."""

    async def _finish(self, toast_key: str, /, **facts: Any) -> None:
        await self._close_dialog()
        self.toast = self._t(toast_key, **facts)
