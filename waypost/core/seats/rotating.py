"""Replacing the authority, as after a leaked backup. Whoever holds its key can pose as the server to a seat."""

from sqlalchemy import select

from waypost.contract.errors import invalid
from waypost.contract.invitations.code import fingerprint_of
from waypost.contract.operations import invitations as operations
from waypost.contract.owner import seats as wire
from waypost.core.identity import access
from waypost.core.identity.callers import Admin
from waypost.core.invitations import invitations
from waypost.core.runtime.rules import writes
from waypost.core.seats import authority
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import seats, tokens

_LIVE = (
    select(seats.c.token_id)
    .where(seats.c.token_id == tokens.c.token_id, access.TOKEN_IS_LIVE)
    .order_by(seats.c.token_id)
)


@writes(operations.ROTATE_AUTHORITY, quick=False)
def rotate(tx: Transaction, _admin: Admin, _request: wire.RotateAuthority) -> wire.RotatedAuthority:
    """The tokens stay live, to pass their rights on. Each needs its seat's key, which no authority can forge."""
    if not authority.exists(tx):
        raise invalid("This server has never had a seats listener, so it has no authority to replace.")
    authority.replace(tx)
    # Their codes carry the old fingerprint, so they would be sent to an impostor.
    invitations.withdraw_all(tx, "agent")
    token_ids = [row.token_id for row in tx.rows(_LIVE, now=tx.now)]
    return wire.RotatedAuthority(fingerprint=fingerprint_of(authority.certificate(tx)), token_ids=token_ids)
