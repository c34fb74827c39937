"""Groups: their list, making and removing one, and changing who is in it."""

from dataclasses import replace

import reflex as rx

from waypost.contract.errors import not_found
from waypost.contract.operations import owner
from waypost.contract.owner.teams import Group
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Option
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, actions_cell, title_cell


def group_row(say: Presenter, group: Group) -> Row:
    name, subject = f"@{group.handle}", [group.group_id, f"@{group.handle}"]
    members = sorted(group.member_ids, key=say.handle)
    actions = [Action(say.t("group.members"), Members.get_name(), subject)]
    if not group.is_team:
        actions.append(Action(say.t("group.remove"), RemoveGroup.get_name(), subject))
    cells = [
        title_cell(name, note=say.t("group.team") if group.is_team else group.description),
        Cell(say.handles(members, at_most=12), kind="prose") if members else Cell(note=say.t("group.no_members")),
        actions_cell(*actions),
    ]
    return Row(group.group_id, cells)


@needs("owner")
class Joining(Frame):
    """Above the list of agents: who could join the team, and what the last to join a group were not shown."""

    team_id: rx.Field[str] = rx.field("")
    outsiders: rx.Field[list[Option]] = rx.field(default_factory=list)
    offer: rx.Field[str] = rx.field("")
    withheld: rx.Field[list[str]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        self.withheld = []
        await self._refresh()

    async def _refresh(self) -> None:
        groups = await self._call(owner.LIST_GROUPS)
        say, team = self._presenter(groups.actors), next(group for group in groups.items if group.is_team)
        self.team_id, self.offer = team.group_id, say.t("group.outside", team=f"@{team.handle}")
        self.outsiders = [say.actor_option(groups.actors[actor_id]) for actor_id in groups.outside_team_ids]

    async def _change(self, form: Form) -> None:
        """Only the difference is sent, so that a change made elsewhere meanwhile is kept."""
        wanted, before = set(form.all("member")), set(form.all("was_member"))
        group = await self._call(
            owner.CHANGE_GROUP,
            request_id=form.request_id,
            group_id=form["group_id"],
            add=sorted(wanted - before),
            remove=sorted(before - wanted),
        )
        say = self._presenter((await self._call(owner.LIST_GROUPS)).actors)
        self.withheld = [
            say.t("group.withheld", count=count, group=f"@{group.handle}", who=say.handle(actor_id))
            for actor_id, count in group.withheld.items()
        ]

    @submission
    async def join_team(self, form: Form) -> None:
        await self._change(form)
        self.toast = self._t("common.saved")


@needs("owner")
class NewGroup(DialogState):
    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        self.candidates = await self._actor_options()

    @submission
    async def create(self, form: Form) -> None:
        await self._call(
            owner.CREATE_GROUP,
            request_id=form.request_id,
            handle=form["handle"].strip(),
            description=form["description"].strip(),
            member_ids=form.all("member"),
        )
        await self._finish("group.created")


@needs("owner")
class Members(DialogState):
    """Its `dialog_subject` is the group's id and name."""

    candidates: rx.Field[list[Option]] = rx.field(default_factory=list)
    member_ids: rx.Field[list[str]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        groups, say = await self._call(owner.LIST_GROUPS), self._presenter()
        group = next((group for group in groups.items if group.group_id == self.dialog_subject[0]), None)
        if group is None:
            raise not_found("group")
        members = []
        for actor in sorted((groups.actors[each] for each in group.member_ids), key=lambda actor: actor.handle):
            member = say.actor_option(actor)
            members.append(
                replace(member, label=say.t("group.disabled_member", who=member.label)) if actor.disabled else member
            )
        self.member_ids = group.member_ids
        self.candidates = [*members, *await self._actor_options(leave_out=group.member_ids)]

    @submission
    async def save(self, form: Form) -> None:
        await (await self.get_state(Joining))._change(form)
        await self._finish("common.saved")


@needs("owner")
class RemoveGroup(DialogState):
    """Its `dialog_subject` is the group's id and name."""

    @submission
    async def remove(self, form: Form) -> None:
        await self._call(owner.REMOVE_GROUP, request_id=form.request_id, group_id=form["group_id"])
        await self._finish("group.removed")
