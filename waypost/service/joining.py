"""What a machine may ask before it has a token: the client, the server's certificate, and a token for its code."""

from waypost.contract.invitations.joining import Certificate, Join, Joined
from waypost.core.invitations import agents, reach
from waypost.core.invitations.client_wheel import client_wheel
from waypost.service.failure_limit import FailureLimit
from waypost.store.store import Store


class Joining:
    client_wheel = staticmethod(client_wheel)

    def __init__(self, store: Store) -> None:
        self._store = store
        self._limit = FailureLimit("wrong codes")

    async def certificate(self) -> Certificate | None:
        return await self._store.read(reach.certificate)

    async def join(self, secret: str, request: Join, address: str) -> Joined:
        with self._limit.trying(address):
            space_id = await self._store.read(lambda tx: agents.space_of(tx, secret), quick=True)
        return await self._store.write(lambda tx: agents.join(tx, secret, request, address), space_id)
