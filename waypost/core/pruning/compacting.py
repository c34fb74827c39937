"""Giving back the room that deleted rows have left."""

from waypost.core.feed import positions
from waypost.core.pruning.sweep import Stepped, Sweep
from waypost.store.search.index import Shelf
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.pruning import FeedGaps

_PAGES_FOR_A_ROW = 4
_SHARE_BETWEEN_REWRITES = 0.1


def deleted_items(tx: Transaction) -> int:
    """From all feeds, ever."""
    return sum(gaps.item_count for gaps in tx.find(FeedGaps))


def is_index_due(tx: Transaction, deleted_before: int) -> bool:
    """All Spaces share the search index, so it is rewritten only after a tenth to a fifth of the store has gone."""
    deleted = deleted_items(tx)
    made = sum(positions.last(tx, space.number) - positions.start(space.number) for space in tx.find(Space))
    # A power of two stays the same from one pruning to the next, although the store's size wavers.
    stride = 1 << max(int((made - deleted) * _SHARE_BETWEEN_REWRITES), 0).bit_length()
    return deleted // stride > deleted_before // stride


def index_step(shelf: Shelf, tx: Transaction, _sweep: Sweep, has_begun: bool | None, size: int) -> Stepped:
    return Stepped(tx.engine.search.compact(tx, shelf, _PAGES_FOR_A_ROW * size, is_first=not has_begun) or None)


def file_step(tx: Transaction, _sweep: Sweep, free_at_first: int | None, size: int) -> Stepped:
    left = tx.engine.release_room(tx, _PAGES_FOR_A_ROW * size)
    free_at_first = max(free_at_first or 0, left)
    return Stepped(free_at_first, share=1 - left / free_at_first) if left else Stepped(None)
