"""What the seats listener needs before there is a caller: its TLS, and new certificates for seats."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from waypost.contract.errors import invalid
from waypost.contract.invitations.seats import Renewed
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.seats import addresses, authority, binding
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store

if TYPE_CHECKING:
    from waypost.certificates import SeatCertificate


class Seats:
    def __init__(self, store: Store) -> None:
        self._store = store

    def addresses(self) -> list[str]:
        return addresses.of(self._store.settings)

    async def open(self, password: bytes) -> tuple[str, str]:
        """The authority's certificate, which is made at first use; and a certificate and key for this listener."""
        from waypost import certificates

        await self._store.write(authority.ensure, None)
        signer = await self._store.read(authority.with_key)
        hosts = dict.fromkeys(urlsplit(address).hostname or "" for address in self.addresses())
        return await self._store.read(authority.certificate), certificates.for_listener(signer, hosts, password)

    async def renew(self, caller: Principal, shown: "SeatCertificate | None") -> Renewed:
        def certify(tx: Transaction) -> Renewed:
            access.recheck(tx, caller)
            if not (shown and caller.token_id and binding.is_bound(tx, caller.token_id, shown.key_digest)):
                raise invalid("This token has no seat, and so no certificate to renew. `waypost join` makes one.")
            return binding.certify(tx, caller.token_id, shown.key)

        return await self._store.read(certify)
