"""What each kind of `inspect` list works from, and naming the Actors that an answer mentions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Select

from waypost.contract.errors import invalid
from waypost.contract.owner.inspection import Inspect, Named
from waypost.core.feed import positions
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.runtime import keyset
from waypost.core.runtime.cursors import Pager
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space

Answer = TypeVar("Answer", bound=Named)
_ACTOR_FIELDS = {
    "actor_id",
    "holder_id",
    "producer_id",
    "recipient_id",
    "asker_id",
    "source_actor_id",
    "default_recipient_id",
}
_ACTOR_LISTS = {"recipient_ids", "addressed_ids", "member_ids", "producer_ids"}


@dataclass
class Listing:
    tx: Transaction
    space: Space
    # Whoever is looking.
    viewer: Principal
    request: Inspect
    pager: Pager

    @property
    def bounds(self) -> dict[str, int]:
        return positions.bounds(self.space.number, before=self.pager.place)

    def choice(self, field: str, allowed: Iterable[str]) -> Any:
        value, choices = getattr(self.request, field), list(allowed)
        if value is not None and value not in choices:
            raise invalid(f"`{field}` for the kind `{self.request.kind}` must be one of: {', '.join(choices)}.")
        return value

    def scope(self, actor_column: ColumnElement[Any], space_column: ColumnElement[Any]) -> ColumnElement[bool]:
        """The Actor asked for, which is known to be in the Space; or else the whole Space."""
        actor_id = self.request.actor_id
        return actor_column == actor_id if actor_id else space_column == self.space.space_id

    def newest(self, query: Select[Any], key: ColumnElement[Any]) -> list[Any]:
        return keyset.page(self.tx, self.pager, query, key, now=self.tx.now)


def named(tx: Transaction, answer: Answer) -> Answer:
    answer.actors = actors.names(tx, _actor_ids(answer))
    return answer


def _actor_ids(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for member in value:
            yield from _actor_ids(member)
    elif isinstance(value, BaseModel):
        for name, member in value.__dict__.items():
            if name in _ACTOR_FIELDS and member:
                yield member
            elif name in _ACTOR_LISTS:
                yield from member or []
            elif isinstance(member, (list, BaseModel)):
                yield from _actor_ids(member)
