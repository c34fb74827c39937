"""What to call a Consumer, which has no name of its own."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select

from waypost.contract.owner.inspection import ReaderName
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Consumer, consumers, tokens
from waypost.store.tables.receipts import Receipt

_READERS = select(*consumers.c["actor_id", "consumer_id"]).where(one_of(consumers.c.actor_id, "actor_ids"))
_LABELS = select(*tokens.c["consumer_id", "label"]).where(
    one_of(tokens.c.actor_id, "actor_ids"), TOKEN_IS_LIVE, tokens.c.label.is_not(None)
)


def names(tx: Transaction, rows: Sequence[Receipt | Consumer], *, with_labels: bool) -> dict[str, ReaderName]:
    """The name of each row's Consumer, by its id."""
    if not rows:
        return {}
    actor_ids = list({row.actor_id for row in rows})
    found: dict[str, ReaderName] = {}
    counts: Counter[str] = Counter()
    for actor_id, consumer_id in sorted(tx.rows(_READERS, actor_ids=actor_ids)):
        counts[actor_id] += 1
        found[consumer_id] = ReaderName(number=counts[actor_id], labels=[])
    for consumer_id, label in sorted(tx.rows(_LABELS, actor_ids=actor_ids, now=tx.now)) if with_labels else []:
        found[consumer_id].labels.append(label)
    return {row.consumer_id: found[row.consumer_id] for row in rows}
