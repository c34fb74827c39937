"""Giving back the room that deleted rows have left."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from waypost.core.feed import positions
from waypost.core.pruning.sweep import Stepped, Sweep
from waypost.core.runtime import server_values
from waypost.store import clock
from waypost.store.search.index import COMPACTS_LATER, Shelf
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.pruning import FeedGaps

_PAGES_FOR_A_ROW = 4
_SHARE_BETWEEN_REWRITES = 0.1
_SHARE_REMOVED_SINGLY, _ALWAYS_REMOVED_SINGLY = 0.002, 100
_TRACES = "traces_in_search_index"


class Extent(NamedTuple):
    """The items of all feeds, since all Spaces share the search index."""

    stored: int
    deleted: int
    # Set while the index holds traces of what was pruned. It changes with each step that leaves more.
    traces_id: str | None

    @property
    def most_removed_singly(self) -> float:
        """Past so many documents, rewriting the index once is faster than taking out each one's words."""
        return max(self.stored * _SHARE_REMOVED_SINGLY, _ALWAYS_REMOVED_SINGLY)

    def is_index_due(self, earlier: "Extent") -> bool:
        """Whether to rewrite the search index: if it holds traces, or once a tenth to a fifth of the items have gone.

        The second is because taking words out singly leaves its pages half empty.
        """
        # A power of two stays the same from one pruning to the next, although the store's size wavers.
        stride = 1 << int(self.stored * _SHARE_BETWEEN_REWRITES).bit_length()
        return bool(self.traces_id) or self.deleted // stride > earlier.deleted // stride


def extent(tx: Transaction) -> Extent:
    deleted = sum(gaps.item_count for gaps in tx.find(FeedGaps))
    made = sum(positions.last(tx, space.number) - positions.start(space.number) for space in tx.find(Space))
    return Extent(max(made - deleted, 0), deleted, server_values.get(tx, _TRACES))


@contextmanager
def leaving_traces(tx: Transaction) -> Iterator[None]:
    """Wrap a step. If this pruning is cut short, the next one finds the note, and rewrites the index."""
    tx.memo[COMPACTS_LATER] = True
    yield
    if tx.writes:
        server_values.put(tx, _TRACES, clock.new_id("trc"))


def note_rewritten(tx: Transaction, traces_id: str | None) -> None:
    if server_values.get(tx, _TRACES) == traces_id:
        server_values.put(tx, _TRACES, None)


def index_step(shelf: Shelf, tx: Transaction, _sweep: Sweep, has_begun: bool | None, size: int) -> Stepped:
    return Stepped(tx.engine.search.compact(tx, shelf, _PAGES_FOR_A_ROW * size, is_first=not has_begun) or None)


def file_step(tx: Transaction, _sweep: Sweep, free_at_first: int | None, size: int) -> Stepped:
    left = tx.engine.release_room(tx, _PAGES_FOR_A_ROW * size)
    free_at_first = max(free_at_first or 0, left)
    return Stepped(free_at_first, share=1 - left / free_at_first) if left else Stepped(None)
