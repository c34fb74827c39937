"""The invitations that can still be used, and withdrawing one."""

import reflex as rx

from waypost.contract import limits
from waypost.contract.invitations.inviting import Invitation
from waypost.contract.operations import invitations
from waypost.state.actions import Form, submission
from waypost.state.display import Action
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, Table, actions_cell, time_cell, title_cell


def _row(say: Presenter, invitation: Invitation) -> Row:
    who = f"@{invitation.handle}"
    rights = " · ".join(say.term("scope", scope) for scope in invitation.scopes)
    if invitation.role:
        rights = say.t(f"role.{invitation.role}.title")
    cells = [
        title_cell(who, say.link(f"/agents/{invitation.actor_id}", tab="connections"), rights),
        Cell(say.t("invitation.used_of", used=invitation.used, uses=invitation.uses)),
        time_cell(invitation.expires_at),
        actions_cell(Action(say.t("invitation.withdraw"), Withdraw.get_name(), [invitation.invitation_id, who])),
    ]
    return Row(invitation.invitation_id, cells)


@needs("owner")
class OpenInvitations(Frame):
    invitations: rx.Field[Table] = rx.field(default_factory=Table)
    has_more: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        page, say = await self._call(invitations.LIST_INVITATIONS, limit=limits.MAX_PAGE_SIZE), self._presenter()
        columns = [say.t(key) for key in ("invitation.for", "invitation.used", "invitation.until", "column.actions")]
        self.invitations, self.has_more = Table(columns, [_row(say, each) for each in page.items]), page.has_more


@needs("owner")
class Withdraw(DialogState):
    """Its `dialog_subject` is the invitation's id, and whom it is for."""

    @submission
    async def withdraw(self, form: Form) -> None:
        await self._call(
            invitations.WITHDRAW_INVITATION, request_id=form.request_id, invitation_id=form["invitation_id"]
        )
        await self._finish("invitation.withdrawn")
