"""What other tables say about obligations that are to be shown. Two statements serve any number of them."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, case, exists, select

from waypost.core.identity.actors import IS_OUTSIDE
from waypost.core.tasks import notes
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import actors
from waypost.store.tables.mail import Obligation, messages, obligations
from waypost.store.tables.receipts import Receipt, receipts
from waypost.store.tables.teamwork import dependencies

_obligation, _other = obligations.c, actors.alias("other").c


class _Lookup(NamedTuple):
    """One query in two forms. Mostly one obligation is shown, and a list in a parameter costs more than finding it."""

    for_one: Select[Any]
    for_several: Select[Any]

    def rows(self, tx: Transaction, shown: list[Obligation]) -> list[Any]:
        if len(shown) == 1:
            return tx.rows(self.for_one, position=shown[0].position, recipient_id=shown[0].recipient_id)
        positions, recipient_ids = {each.position for each in shown}, {each.recipient_id for each in shown}
        return tx.rows(self.for_several, positions=[*positions], recipient_ids=[*recipient_ids]) if shown else []


def _handle_of(actor_id: ColumnElement[str]) -> ColumnElement[str]:
    return select(_other.handle).where(_other.actor_id == actor_id).scalar_subquery()


# A column for a query of `actors`.
LAST_RECEIPT_AT = case(
    # An outside Actor's server signs for everything that it stores, which says nothing of whether the agent is there.
    (IS_OUTSIDE, actors.c.last_read_at),
    else_=select(receipts.c.updated_at)
    .where(receipts.c.actor_id == actors.c.actor_id)
    .order_by(receipts.c.change_id.desc())
    .limit(1)
    .scalar_subquery(),
)
_FACTS = select(
    _obligation.obligation_id,
    *messages.c["message_id", "thread_id", "subject", "committed_at"],
    *blobs.c["blob_id", "filename", "size_bytes", "sha256"],
    actors.c.handle.label("recipient"),
    _handle_of(_obligation.asker_id).label("asker"),
    _handle_of(_obligation.group_id).label("group"),
    LAST_RECEIPT_AT.label("last_receipt_at"),
    notes.latest_text(_obligation.obligation_id).label("note"),
    notes.latest_writer(_obligation.obligation_id).label("note_by"),
    exists().where(dependencies.c.position == _obligation.position).label("has_dependencies"),
).select_from(
    # Outer joins, so that every planner begins with the obligations.
    obligations.outerjoin(messages, messages.c.position == _obligation.position)
    .outerjoin(actors, actors.c.actor_id == _obligation.recipient_id)
    .outerjoin(blobs, blobs.c.blob_id == _obligation.result_blob_id)
)
_FIND_FACTS = _Lookup(
    _FACTS.where(_obligation.position == bindparam("position"), _obligation.recipient_id == bindparam("recipient_id")),
    _FACTS.where(
        one_of(_obligation.position, "positions"), one_of(unindexed(_obligation.recipient_id), "recipient_ids")
    ),
)
_signer_id = unindexed(receipts.c.actor_id)
_FIND_RECEIPTS = _Lookup(
    select(receipts).where(receipts.c.position == bindparam("position"), _signer_id == bindparam("recipient_id")),
    select(receipts).where(one_of(receipts.c.position, "positions"), one_of(_signer_id, "recipient_ids")),
)


def facts_of(tx: Transaction, shown: list[Obligation]) -> list[Any]:
    """For each, as it stands now: its message's head, its result's file, its parties' handles and its latest note."""
    by_id = {facts.obligation_id: facts for facts in _FIND_FACTS.rows(tx, shown)}
    return [by_id[each.obligation_id] for each in shown]


def receipts_of(tx: Transaction, shown: list[Obligation]) -> list[list[Receipt]]:
    """For each, those of its recipient's Consumers."""
    found: dict[tuple[int, str], list[Receipt]] = defaultdict(list)
    for receipt in _FIND_RECEIPTS.rows(tx, shown):
        found[receipt.position, receipt.actor_id].append(receipt)
    return [found[each.position, each.recipient_id] for each in shown]
