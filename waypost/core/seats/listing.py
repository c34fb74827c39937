"""An agent's seats, for its owner."""

from sqlalchemy import bindparam, select

from waypost.contract.operations import invitations as operations
from waypost.contract.owner import seats as wire
from waypost.contract.owner.actors import GetActor
from waypost.core.identity import access, actors
from waypost.core.identity.callers import Admin
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import seats, tokens

_OF_ACTOR = (
    select(seats, tokens.c.label, tokens.c.last_used_at.label("last_call_at"))
    .where(tokens.c.actor_id == bindparam("actor_id"), access.TOKEN_IS_LIVE, seats.c.token_id == tokens.c.token_id)
    .order_by(tokens.c.token_id.desc())
)


@reads(operations.LIST_SEATS)
def list_seats(tx: Transaction, _admin: Admin, request: GetActor) -> wire.Seats:
    rows = tx.rows(_OF_ACTOR, actor_id=actors.get(tx, request.space_id, request.actor_id).actor_id, now=tx.now)
    return wire.Seats(items=[wire.Seat.model_validate(row, from_attributes=True) for row in rows])
