"""The server's own certificate authority. It is kept in the store, so backups hold it and all servers share it."""

from waypost.contract.invitations.code import first_certificate
from waypost.core.runtime import server_values
from waypost.store.sql.transaction import Transaction

_AUTHORITY = "seats_authority"


def exists(tx: Transaction) -> bool:
    return server_values.get(tx, _AUTHORITY) is not None


def ensure(tx: Transaction) -> None:
    if not exists(tx):
        replace(tx)


def replace(tx: Transaction) -> None:
    from waypost import certificates

    server_values.put(tx, _AUTHORITY, certificates.new_authority())


def with_key(tx: Transaction) -> str:
    """For signing; it must never be sent. There is one as soon as a server with a seats listener has started."""
    authority = server_values.get(tx, _AUTHORITY)
    assert authority
    return authority


def certificate(tx: Transaction) -> str:
    return first_certificate(with_key(tx))
