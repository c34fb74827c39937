"""Keeping the search index up with the tables.

A write leaves its documents out of the index. The index follows in batches, in the order of their keys, and a mark says
how far it has got. A search reads through whatever lies past the mark, so a document is found as soon as it is stored.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

from waypost.contract import limits
from waypost.core.feed import positions
from waypost.core.search import common_words, documents
from waypost.store.search.index import Common, Row, Shelf
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.identity import Space
from waypost.store.tables.search import IndexMark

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
    # By key, in order.
    sizes: dict[int, int]
    is_last: bool


class Prepared(NamedTuple):
    common: Common
    rows: list[Row]


def mark_of(tx: Transaction, shelf: Shelf, space_number: int) -> Mark:
    row = tx.get(IndexMark, shelf=shelf, space_number=space_number)
    return Mark(row.through, row.changes) if row else Mark(positions.start(space_number), 0)


def _set_mark(tx: Transaction, shelf: Shelf, space_number: int, mark: Mark) -> None:
    tx.upsert(IndexMark, {"shelf": shelf, "space_number": space_number}, **mark._asdict())


def note_added(tx: Transaction, space_id: str, text_bytes: int, files: Iterable[Blob]) -> None:
    """Call it for each new document, so that the index soon follows."""
    file_bytes = sum(min(file.size_bytes, limits.MAX_SEARCHED_FILE_BYTES) for file in files)
    tx.unindexed[space_id] += max(text_bytes + file_bytes, _LEAST_BYTES)


def next_batch(tx: Transaction, shelf: Shelf, space_number: int, after: Batch | None = None) -> Batch | None:
    """`after` is a batch that will be written first. Nothing can follow it if a change has outdated it."""
    mark, most = mark_of(tx, shelf, space_number), tx.engine.search.most_in_a_batch
    if after:
        if after.mark != mark:
            return None
        mark = mark._replace(through=max(after.sizes))
    waiting = documents.keys(tx, shelf, positions.bounds(space_number, after=mark.through), most)
    if not waiting:
        return None
    _, in_stretch = next(groupby(waiting, common_words.stretch_of))
    sizes = documents.sizes(tx, shelf, stretch := list(in_stretch))
    keys = walking.first_helping(stretch, sizes.__getitem__)
    is_last = len(keys) == len(waiting) < most
    return Batch(shelf, space_number, mark, {key: sizes[key] for key in keys}, is_last)


def prepare(tx: Transaction, shelf: Shelf, keys: list[int], common: Common | None = None) -> Prepared:
    """The keys are of one stretch, whose common words may be known already."""
    common = common_words.for_key(tx, shelf, keys[0]) if common is None else common
    return Prepared(common, [tx.engine.search.row(document, common) for document in documents.made(tx, shelf, keys)])


def write(tx: Transaction, batch: Batch, prepared: Prepared | None = None) -> bool:
    """It may have been prepared in earlier transactions. Returns whether the index has caught up."""
    shelf, space_number, keys = batch.shelf, batch.space_number, list(batch.sizes)
    if tx.get(Space, number=space_number) is None:
        return True
    if mark_of(tx, shelf, space_number) != batch.mark:
        # Preparing it outside again might never end, while documents keep changing.
        return write_next(tx, shelf, space_number)
    common, rows = prepared or prepare(tx, shelf, keys)
    common_words.keep(tx, shelf, keys[0], common)
    tx.engine.search.add(tx, shelf, rows)
    _set_mark(tx, shelf, space_number, batch.mark._replace(through=keys[-1]))
    return batch.is_last


def write_next(tx: Transaction, shelf: Shelf, space_number: int) -> bool:
    tx.engine.search.lock(tx, space_number)
    batch = next_batch(tx, shelf, space_number)
    return batch is None or write(tx, batch)


def rows_of(tx: Transaction, shelf: Shelf, keys: list[int]) -> Iterator[list[Row]]:
    """What the index should hold for these sorted keys, a helping at a time. They must not lie past the mark."""
    for _, in_stretch in groupby(keys, common_words.stretch_of):
        for some in documents.helpings(tx, shelf, list(in_stretch)):
            yield prepare(tx, shelf, some).rows


def _note_change(tx: Transaction, shelf: Shelf, keys: Iterable[int]) -> list[int]:
    """Outdates any batch that is being prepared. Of these keys of one Space, returns those that the index has."""
    ordered = sorted(set(keys))
    if not ordered:
        return []
    space_number = positions.space_number_of(ordered[0])
    tx.engine.search.lock(tx, space_number)
    mark = mark_of(tx, shelf, space_number)
    _set_mark(tx, shelf, space_number, mark._replace(changes=mark.changes + 1))
    return [key for key in ordered if key <= mark.through]


def remove(tx: Transaction, shelf: Shelf, keys: Iterable[int]) -> list[int]:
    """Call it before these documents of one Space change or go. Returns the keys that the index had."""
    indexed = _note_change(tx, shelf, keys)
    for rows in rows_of(tx, shelf, indexed):
        tx.engine.search.remove(tx, shelf, rows)
    return indexed


def add_facet(tx: Transaction, shelf: Shelf, key: int, facet: str) -> None:
    """Call it after a change that gave a document this facet, and did nothing else to it."""
    for [row] in rows_of(tx, shelf, _note_change(tx, shelf, [key])):
        tx.engine.search.add_facet(tx, shelf, row, facet)


@contextmanager
def around_change(tx: Transaction, shelf: Shelf, keys: Iterable[int]) -> Iterator[None]:
    """Wrap a change to what these documents are found by."""
    indexed = remove(tx, shelf, keys)
    yield
    for rows in rows_of(tx, shelf, indexed):
        tx.engine.search.add(tx, shelf, rows)
