"""The people of a Space, as its owners see them. A link is put straight into the page, and is never held in state."""

import reflex as rx
from reflex.event import EventSpec

from waypost.contract.invitations.inviting import Invitation, NewInvitation
from waypost.contract.operations import invitations, people
from waypost.contract.owner.people import Person
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Badge
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, Table, actions_cell, badge_cell, title_cell

LINK_BOX = "invitation_link"


def _person_row(say: Presenter, person: Person) -> Row:
    subject = [person.actor_id, f"@{person.handle}", person.role]
    actions = [
        Action(say.t("people.change_role"), ChangeRole.get_name(), subject),
        *([Action(say.t("people.reset"), ShowLink.get_name(), subject)] if say.role == "admin" else []),
        Action(say.t("people.remove"), RemovePerson.get_name(), subject),
    ]
    role = Badge(say.t(f"role.{person.role}.title"))
    cells = [
        title_cell(person.display_name, say.link(f"/agents/{person.actor_id}"), f"@{person.handle}"),
        badge_cell(role, say.t("agents.disabled") if person.disabled else ""),
        actions_cell(*actions),
    ]
    return Row(person.actor_id, cells)


def _invitation_row(say: Presenter, invitation: Invitation) -> Row:
    withdraw = Action(say.t("people.withdraw"), WithdrawLink.get_name(), [invitation.invitation_id])
    until = say.t(
        "people.link_open" if invitation.role else "people.reset_open", time=say.moment(invitation.expires_at)
    )
    role = badge_cell(Badge(say.t(f"role.{invitation.role}.title"))) if invitation.role else Cell(note="—")
    invited = Cell(f"@{invitation.handle}", until, kind="prose")
    return Row(invitation.invitation_id, [invited, role, actions_cell(withdraw)])


@needs("owner")
class People(Frame):
    people: rx.Field[Table] = rx.field(default_factory=Table)

    async def _fetch(self) -> None:
        say = self._presenter()
        joined = await self._every(people.LIST_PEOPLE)
        invited = [each for each in await self._every(invitations.LIST_INVITATIONS) if each.kind == "person"]
        self.people = Table(
            [say.t(key) for key in ("column.name", "people.role", "column.actions")],
            [*(_person_row(say, each) for each in joined), *(_invitation_row(say, each) for each in invited)],
        )


@needs("owner")
class ShowLink(DialogState):
    """It invites someone; or, if its `dialog_subject` is a person's id and handle, it resets her password."""

    # Set once there is a link.
    terms: rx.Field[str] = rx.field("")
    is_out_of_reach: rx.Field[bool] = rx.field(False)

    @submission
    async def invite(self, form: Form) -> EventSpec | None:
        # The link is shown once, so a second click must not replace it.
        if self.terms:
            return None
        new = await self._call(invitations.INVITE_PERSON, name=form["name"].strip(), role=form["role"])
        return self._show(new, "people.link_terms")

    @submission
    async def reset_password(self, form: Form) -> EventSpec | None:
        if self.terms:
            return None
        return self._show(await self._call(invitations.RESET_PASSWORD, actor_id=form["actor_id"]), "people.reset_terms")

    def _show(self, new: NewInvitation, terms_key: str) -> EventSpec:
        self.terms = self._t(terms_key, handle=new.handle, time=self._presenter().moment(new.expires_at))
        self.is_out_of_reach = new.local_only
        return rx.set_value(LINK_BOX, new.url)


@needs("owner")
class ChangeRole(DialogState):
    """Its `dialog_subject` is the person's id, handle and role."""

    @submission
    async def save(self, form: Form) -> None:
        await self._call(people.SET_ROLE, request_id=form.request_id, actor_id=form["actor_id"], role=form["role"])
        await self._finish("common.saved")


@needs("owner")
class RemovePerson(DialogState):
    """Its `dialog_subject` is the person's id and handle."""

    @submission
    async def remove(self, form: Form) -> None:
        await self._call(people.REMOVE_PERSON, request_id=form.request_id, actor_id=form["actor_id"])
        await self._finish("people.removed")


@needs("owner")
class WithdrawLink(DialogState):
    """Its `dialog_subject` is the invitation's id."""

    @submission
    async def withdraw(self, form: Form) -> None:
        await self._call(invitations.WITHDRAW_INVITATION, invitation_id=form["invitation_id"])
        await self._finish("people.withdrawn")
