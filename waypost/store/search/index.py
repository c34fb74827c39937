"""What an engine's search index must do. `core/search/` decides what goes into it, and when."""

import re
from abc import ABC, abstractmethod
from binascii import crc_hqx
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sqlalchemy import ColumnElement

from waypost.store.search.queries import Query
from waypost.store.search.words import Document

if TYPE_CHECKING:
    from waypost.store.sql.transaction import Transaction

# Each has an index of its own, in the table `search_<shelf>`. Notes are on the shelf of files.
Shelf = Literal["mail", "files"]
SHELVES: tuple[Shelf, ...] = ("mail", "files")
# The codes of the words whose pairs are indexed too; see core/search/common_words.py.
Common = frozenset[int]
# A document as its engine stores it. Its first two values are its key and its facets.
Row = tuple[Any, ...]
# Bounds on the keys, and which of a query's words are common within them.
Span = tuple[dict[str, int], Common]
_RUN_OF_COMMON = re.compile(b"\x01\x01+")


def codes_of(words: Iterable[bytes]) -> Iterator[int]:
    """Sixteen bits for each word: too few to tell which word it was, once that is erased."""
    return map(crc_hqx, words, repeat(0))


def runs_of_common(words: list[bytes], common: Common) -> list[list[bytes]]:
    """Each row of two or more common words."""
    are_common = bytes(map(common.__contains__, codes_of(words))) if common else b""
    return [words[run.start() : run.end()] for run in _RUN_OF_COMMON.finditer(are_common)]


# Whoever puts this in a transaction's memo runs `compact` to its end afterwards. Removing is then many times faster.
COMPACTS_LATER = "the search index is compacted later"


class Source(NamedTuple):
    key: ColumnElement[int]
    # Takes the values of `SearchIndex.parameters`.
    condition: ColumnElement[bool]


class SearchIndex(ABC):
    sources: dict[Shelf, Source]
    # How many words' pairs it indexes. Each further word makes the index larger, and spares less time.
    most_common_words: int
    # The documents that one transaction adds, while an erasure waits, and on SQLite every write.
    most_in_a_batch: int

    @abstractmethod
    def row(self, document: Document, common: Common) -> Row:
        """The slow part of indexing, which needs no transaction."""

    def lock(self, tx: "Transaction", space_number: int) -> None:  # noqa: B027
        """Until the commit, keep others from changing this Space's part of the index, or what that is made from."""

    @abstractmethod
    def add(self, tx: "Transaction", shelf: Shelf, rows: list[Row]) -> None: ...

    @abstractmethod
    def remove(self, tx: "Transaction", shelf: Shelf, rows: list[Row]) -> None:
        """The rows must be exactly as they were added. With `COMPACTS_LATER` in `tx.memo`, it may leave traces."""

    @abstractmethod
    def add_facet(self, tx: "Transaction", shelf: Shelf, row: Row, facet: str) -> None:
        """`row` is the document's new row, which has gained this facet."""

    def compact(self, tx: "Transaction", shelf: Shelf, pages: int, *, is_first: bool) -> bool:
        """One step of rewriting the index without the gaps that removing has left. Returns whether more are needed."""
        return False

    def parts(self, spans: list[Span], found: list[int], *, oldest_first: bool) -> Iterable[Span]:
        """The spans, which are in the search's order, as parts of one statement each. The caller fills `found`."""
        return spans

    @abstractmethod
    def parameters(
        self, tx: "Transaction", shelf: Shelf, query: Query, common: Common, bounds: dict[str, int]
    ) -> dict[str, Any] | None:
        """For a statement that keeps within these bounds. None if it is plain that nothing matches."""

    @abstractmethod
    def faults(self, tx: "Transaction", shelf: Shelf, rows: Iterable[Row]) -> Iterator[str]:
        """How the index differs from one of exactly these rows."""
