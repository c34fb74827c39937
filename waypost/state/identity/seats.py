"""The machines on which one Actor has a seat."""

import reflex as rx

from waypost.contract.operations import invitations
from waypost.contract.owner.seats import Seat
from waypost.state.agent import AgentPage
from waypost.state.display import Action
from waypost.state.frame import Frame
from waypost.state.identity.tokens import Revoke
from waypost.state.presenter import Presenter
from waypost.state.roles import needs
from waypost.state.table import Row, Table, actions_cell, ago_cell, code_cell, time_cell, title_cell

_KEY_DIGITS_SHOWN = 16


@needs("owner")
class Seats(Frame):
    seats: rx.Field[Table] = rx.field(default_factory=Table)

    async def _fetch(self) -> None:
        found = await self._call(invitations.LIST_SEATS, actor_id=(await self.get_state(AgentPage)).profile.actor_id)
        say = self._presenter()
        columns = [say.t(f"seat.{name}") for name in ("last_address", "last_call", "key", "joined")]
        self.seats = Table([*columns, say.t("column.actions")], [_row(say, seat) for seat in found.items])


def _row(say: Presenter, seat: Seat) -> Row:
    cells = [
        title_cell(seat.last_address or say.t("agents.no_call"), note=seat.label or ""),
        ago_cell(seat.last_call_at),
        code_cell(seat.key_digest[:_KEY_DIGITS_SHOWN]),
        time_cell(seat.joined_at),
        actions_cell(Action(say.t("token.revoke"), Revoke.get_name(), [seat.token_id])),
    ]
    return Row(seat.token_id, cells)
