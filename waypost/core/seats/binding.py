"""Binding a token to a seat's key, and holding each call to it.

The token is bound to the key, and not to one certificate for it. So a renewal stores nothing: any number of processes
may renew at once, and a backup from before a renewal still knows the seat.
"""

from typing import TYPE_CHECKING, NamedTuple

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.invitations.seats import CERTIFICATE_DAYS, CERTIFICATE_ENDED, Renewed
from waypost.core.seats import addresses, authority
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Seat, Token

if TYPE_CHECKING:
    from waypost.certificates import PublicKey


class Arrival(NamedTuple):
    """How a request came to the seats listener. Only `origin` is from a header, and it grants nothing."""

    origin: str
    # The IP address at the other end of the connection.
    address: str
    # Of the key that the TLS handshake proved the caller to hold, if it showed a certificate.
    key_digest: str | None
    has_ended: bool


def seat(tx: Transaction, token_id: str, certificate_request: str | None, *, is_repeat: bool) -> Renewed | None:
    """For a join. The first binds the token as its secret is made, so that secret is never accepted unbound."""
    if not is_repeat and tx.get(Seat, token_id=token_id):
        # It was rotated from a seat's token, perhaps another machine's.
        if certificate_request is None and tx.settings.seats:
            raise invalid("This code replaces a seat's token, so it needs a `certificate_request`.")
        tx.delete(Seat, token_id=token_id)
    if certificate_request is None:
        return None
    if not tx.settings.seats:
        raise invalid("This server has no seats listener now. Ask the owner to start it with `waypost serve --seats`.")
    from waypost import certificates

    key = certificates.requested_key(certificate_request)
    if not is_repeat:
        tx.insert(Seat, token_id=token_id, key_digest=certificates.digest_of(key), joined_at=tx.now)
    elif not is_bound(tx, token_id, certificates.digest_of(key)):
        raise WaypostError(
            Code.UNAUTHENTICATED,
            "This invitation was used with another key than this machine has now. Ask the owner for a new one.",
            state="used",
        )
    return certify(tx, token_id, key)


def is_bound(tx: Transaction, token_id: str, key_digest: str) -> bool:
    return tx.get(Seat, token_id=token_id, key_digest=key_digest) is not None


def certify(tx: Transaction, token_id: str, key: "PublicKey") -> Renewed:
    from waypost import certificates

    usual_end = clock.later(tx.now, CERTIFICATE_DAYS * 24 * 3600)
    ends_at = min(usual_end, tx.one(Token, token_id=token_id).expires_at or usual_end)
    certificate = certificates.for_seat(authority.with_key(tx), key, clock.seconds_of(ends_at))
    return Renewed(certificate=certificate, expires_at=ends_at, addresses=addresses.of(tx.settings))


def pass_on(tx: Transaction, old_token_id: str, new_token_id: str) -> None:
    """A token that replaces a seat's needs the same key, so that no rotation loosens it."""
    if old := tx.get(Seat, token_id=old_token_id):
        tx.insert(Seat, token_id=new_token_id, key_digest=old.key_digest, joined_at=old.joined_at)


def require_key(tx: Transaction, token_id: str, arrival: Arrival | None) -> None:
    bound = tx.get(Seat, token_id=token_id)
    if bound is None:
        return
    if arrival is None or arrival.key_digest != bound.key_digest:
        raise WaypostError(
            Code.UNAUTHENTICATED,
            "This token belongs to a seat: it works only with the key on the machine that joined, and only at the "
            "server's seats address. For another machine, ask the owner for an invitation.",
        )
    if arrival.has_ended:
        raise WaypostError(
            Code.UNAUTHENTICATED,
            "This seat's certificate has passed its end date. Run `waypost whoami` on the seat, which renews it.",
            state=CERTIFICATE_ENDED,
        )


def record_call(tx: Transaction, token_id: str, arrival: Arrival) -> None:
    tx.update(Seat, {"token_id": token_id}, last_address=arrival.address)
