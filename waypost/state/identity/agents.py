"""The list of agents, users, clients and groups."""

import reflex as rx

from waypost.contract.fields import Page
from waypost.contract.operations import owner
from waypost.contract.owner.actors import ActorSummary
from waypost.state.actions import Form, submission
from waypost.state.display import Badge, Link
from waypost.state.frame import DialogState
from waypost.state.identity.groups import group_row
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, TableState, ago_cell, badge_cell, number_cell, person_cell

_KINDS = ("agent", "user", "client", "group", "outside")


def standing(say: Presenter, actor: ActorSummary) -> Badge:
    if actor.kind == "outside":
        return Badge(say.t("link.not_shared_now"), "danger") if actor.disabled else Badge(say.t("link.shared_now"))
    if actor.disabled:
        return Badge(say.t("agents.disabled"), "danger")
    return Badge(say.t("agents.can_read" if actor.can_read else "agents.cannot_read"))


def _row(say: Presenter, actor: ActorSummary) -> Row:
    def owed(state: str) -> str:
        return say.link("/management/obligations", to=actor.actor_id, state=state)

    cells = [
        person_cell(say.person(actor.actor_id)),
        Cell(note=actor.description, kind="title"),
        badge_cell(standing(say, actor)),
        ago_cell(actor.last_call_at, "—" if actor.kind == "outside" else say.t("agents.no_call")),
        number_cell(actor.unread_count, owed("unread")),
        number_cell(actor.open_count, owed("open")),
        number_cell(actor.overdue_count, owed("overdue"), "danger"),
    ]
    return Row(actor.actor_id, cells)


@needs("owner")
class Agents(TableState):
    tabs: rx.Field[list[Link]] = rx.field(default_factory=list)
    kind: rx.Field[str] = rx.field("agent")

    async def _fetch(self) -> None:
        self.kind, self.tabs = self._tabs("kind", {name: self._t(f"agents.tab.{name}") for name in _KINDS})
        await (self._list_groups() if self.kind == "group" else self._list_actors(self.kind))

    async def _list_groups(self) -> None:
        groups = await self._call(owner.LIST_GROUPS)
        say, wanted = self._presenter(groups.actors), self._query.get("q", "").removeprefix("@").casefold()
        rows = [group_row(say, group) for group in groups.items if wanted in group.handle.casefold()]
        columns = [say.t(key) for key in ("column.name", "group.members", "column.actions")]
        self._show(Page(items=[], next_cursor=None, has_more=False), columns, rows, "")

    async def _list_actors(self, kind: str) -> None:
        page = await self._call(owner.LIST_ACTORS, kind=kind, query=self._query.get("q"), **self._paging())
        say = self._presenter({actor.actor_id: actor for actor in page.items})
        columns = ("name", "description", "mail", "last_call", "unread", "open", "overdue")
        rows = [_row(say, actor) for actor in page.items]
        self._show(page, [say.t(f"column.{name}") for name in columns], rows, say.t(f"agents.empty.{kind}"))


@needs("owner")
class NewIdentity(DialogState):
    """Its `dialog_subject` is `user` or `client`."""

    @submission
    async def create(self, form: Form) -> rx.event.EventSpec:
        actor = await self._call(
            owner.CREATE_ACTOR,
            request_id=form.request_id,
            kind=form["kind"],
            display_name=form["display_name"].strip(),
            exact_name=True,
            handle=form.optional("handle"),
            description=form.optional("description"),
        )
        await self._call(owner.CREATE_CONSUMER, request_id=form.request_id, actor_id=actor.actor_id, view="inbox")
        await self._close_dialog()
        return rx.redirect(self._presenter().link(f"/agents/{actor.actor_id}", tab="connections"))
