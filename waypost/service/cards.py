"""Agent Cards and the keys that sign them. They are public, so there is no caller to check."""

from typing import Any

from waypost.contract.a2a import PublishedCard
from waypost.core.integrations.a2a import cards
from waypost.store.store import Store


class Cards:
    require_extra = staticmethod(cards.require_extra)

    def __init__(self, store: Store) -> None:
        self._store = store

    async def published(self, actor_id: str) -> PublishedCard:
        return await self._store.read(lambda tx: cards.published(tx, actor_id), quick=True)

    async def public_keys(self) -> dict[str, Any]:
        return await self._store.read(cards.public_keys, quick=True)

    async def signing_key(self) -> dict[str, Any]:
        """The private key, for signing a card. It must never be sent."""
        return await self._store.read(cards.signing_key, quick=True)
