"""The owner's client. Each method is an operation of the same name, with the request's fields as arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from waypost.client.agent import AgentMethods, Client
from waypost.client.connection import Connection
from waypost.client.methods import finish
from waypost.client.owner.identity import IdentityMethods
from waypost.client.owner.integrations import IntegrationMethods
from waypost.client.owner.links import LinkMethods
from waypost.client.owner.mail import MailMethods
from waypost.client.owner.people import PeopleMethods
from waypost.client.owner.privacy import PrivacyMethods
from waypost.client.owner.pruning import PruningMethods
from waypost.client.owner.resources import ResourceMethods
from waypost.client.tls import Tls
from waypost.contract.operations import owner as operations
from waypost.contract.operations.operation import AS_OWNER, Operation

AgentClient = TypeVar("AgentClient", bound=AgentMethods)


class OwnerMethods(
    IdentityMethods,
    IntegrationMethods,
    LinkMethods,
    MailMethods,
    PeopleMethods,
    PrivacyMethods,
    PruningMethods,
    ResourceMethods,
):
    """What `OwnerClient` and `AsyncOwnerClient` share."""

    def __init__(
        self,
        url: str,
        admin_secret: str,
        *,
        space_id: str | None = None,
        fallback_urls: Sequence[str] = (),
        tls: Tls | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 45,
    ) -> None:
        super().__init__(url, admin_secret, fallback_urls=fallback_urls, tls=tls, headers=headers, timeout=timeout)
        self.space_id = space_id
        self._admin_secret, self._tls, self._headers = admin_secret, tls, headers

    async def _route(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        declared = operation.request.model_fields.get("space_id")
        if declared and declared.is_required() and fields.get("space_id") is None:
            fields = fields | {"space_id": await self._own_space_id()}
        return await super()._route(operation, fields)

    async def _own_space_id(self) -> str:
        self.space_id = self.space_id or (await self._call(operations.LIST_SPACES, limit=1)).spaces[0].space_id
        return self.space_id

    async def _as_actor(self, client: type[AgentClient]) -> AgentClient:
        prefix = AS_OWNER.format(space_id=quote(await self._own_space_id(), ""))
        url, *fallback_urls = (address + prefix for address in self._addresses.urls)
        return client(
            url,
            self._admin_secret,
            fallback_urls=fallback_urls,
            tls=self._tls,
            headers=self._headers,
            timeout=self.timeout,
        )


class OwnerClient(OwnerMethods, Connection):
    """A call that names no `space_id` acts on the client's own, which is the oldest Space unless one is set."""

    def as_actor(self) -> Client:
        """An agent's client that acts as the owner's own Actor in this Space. Close it separately."""
        return finish(self._as_actor(Client))
