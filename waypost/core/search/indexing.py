"""Keeping the search index up with the tables.

A write leaves its documents out of the index. The index follows in batches, in the order of their keys, and a mark says
how far it has got. A search reads through whatever lies past the mark, so a document is found as soon as it is stored.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import NamedTuple

from waypost.contract import limits
from waypost.core.feed import positions
from waypost.core.search import common_words, documents
from waypost.store.search.index import SHELVES, Common, Row, Shelf
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Space
from waypost.store.tables.search import IndexMark

_MOST_IN_A_BATCH = 1024
# A shorter document counts as this size, since reading through any costs a search about that much.
_LEAST_BYTES = 1024


class Mark(NamedTuple):
    through: int
    changes: int


class Batch(NamedTuple):
    shelf: Shelf
    space_number: int
    # As it was when the batch was prepared.
    mark: Mark
    common: Common
    rows: list[Row]
    is_last: bool


def mark_of(tx: Transaction, shelf: Shelf, space_number: int) -> Mark:
    row = tx.get(IndexMark, shelf=shelf, space_number=space_number)
    return Mark(row.through, row.changes) if row else Mark(positions.start(space_number), 0)


def _set_mark(tx: Transaction, shelf: Shelf, space_number: int, mark: Mark) -> None:
    tx.upsert(IndexMark, {"shelf": shelf, "space_number": space_number}, **mark._asdict())


def note_added(tx: Transaction, space_id: str, text_bytes: int, files: Iterable[Blob]) -> None:
    """Call it for each new document, so that the index soon follows."""
    file_bytes = sum(min(file.size_bytes, limits.MAX_SEARCHED_FILE_BYTES) for file in files)
    tx.unindexed[space_id] += max(text_bytes + file_bytes, _LEAST_BYTES)


def next_batch(tx: Transaction, shelf: Shelf, space_number: int) -> Batch | None:
    """It only reads, so that the work of making words holds up no writer."""
    mark = mark_of(tx, shelf, space_number)
    waiting = documents.keys(tx, shelf, positions.bounds(space_number, after=mark.through), _MOST_IN_A_BATCH)
    if not waiting:
        return None
    _, in_stretch = next(groupby(waiting, common_words.stretch_of))
    keys = next(documents.helpings(tx, shelf, list(in_stretch)))
    common = common_words.for_key(tx, shelf, keys[0])
    rows = [tx.engine.search.row(document, common) for document in documents.each(tx, shelf, keys)]
    return Batch(shelf, space_number, mark, common, rows, is_last=len(keys) == len(waiting) < _MOST_IN_A_BATCH)


def write(tx: Transaction, prepared: Batch) -> bool:
    """Returns whether the index has caught up."""
    shelf, space_number = prepared.shelf, prepared.space_number
    batch = prepared if mark_of(tx, shelf, space_number) == prepared.mark else next_batch(tx, shelf, space_number)
    if batch is None:
        return True
    last_key = batch.rows[-1][0]
    common_words.keep(tx, shelf, last_key, batch.common)
    tx.engine.search.add(tx, shelf, batch.rows)
    _set_mark(tx, shelf, space_number, batch.mark._replace(through=last_key))
    return batch.is_last


async def catch_up(store: Store, space_id: str) -> None:
    space = await store.read(lambda tx: tx.get(Space, space_id=space_id), quick=True)
    for shelf in SHELVES:
        while space and (batch := await store.read(partial(next_batch, shelf=shelf, space_number=space.number))):
            if await store.write(partial(write, prepared=batch), space_id, alone=True):
                break


def rows_of(tx: Transaction, shelf: Shelf, keys: list[int]) -> Iterator[list[Row]]:
    """What the index should hold for these sorted keys, a helping at a time. They must not lie past the mark."""
    for _, in_stretch in groupby(keys, common_words.stretch_of):
        for some in documents.helpings(tx, shelf, list(in_stretch)):
            common = common_words.for_key(tx, shelf, some[0])
            yield [tx.engine.search.row(document, common) for document in documents.each(tx, shelf, some)]


def remove(tx: Transaction, shelf: Shelf, keys: Iterable[int]) -> list[int]:
    """Call it before these documents of one Space change or go. Returns the keys that the index had."""
    ordered = sorted(set(keys))
    if not ordered:
        return []
    space_number = positions.space_number_of(ordered[0])
    mark = mark_of(tx, shelf, space_number)
    _set_mark(tx, shelf, space_number, mark._replace(changes=mark.changes + 1))
    indexed = [key for key in ordered if key <= mark.through]
    for rows in rows_of(tx, shelf, indexed):
        tx.engine.search.remove(tx, shelf, rows)
    return indexed


@contextmanager
def around_change(tx: Transaction, shelf: Shelf, keys: Iterable[int]) -> Iterator[None]:
    """Wrap a change to what these documents are found by."""
    indexed = remove(tx, shelf, keys)
    yield
    for rows in rows_of(tx, shelf, indexed):
        tx.engine.search.add(tx, shelf, rows)
