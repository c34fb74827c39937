"""The commonest words of each stretch of keys. Where two of them stand together, the pair is indexed as a word too.

Without that, a rare phrase of common words means comparing the words' places in nearly every document. Which words are
common depends on the language and the work, so they are counted: in the documents just before each stretch.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from sqlalchemy import bindparam, select

from waypost.core.feed import positions
from waypost.core.search import documents
from waypost.store.search.index import Common, Shelf, codes_of
from waypost.store.search.queries import Query
from waypost.store.search.words import MARK
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.search import CommonWords, common_words

STRETCH_BITS = 15
SAMPLE_DOCUMENTS = 256
# In prose, the Nth commonest word is in about this many of every N documents. A word that is in fewer is not common.
_LEAST_SPREAD = 10
# Each part of a search costs a statement. A word that is common only on and off is not worth one for every change.
_MOST_CHANGES = 3

_BETWEEN = (
    select(*common_words.c["stretch", "codes"])
    .where(common_words.c.shelf == bindparam("shelf"))
    .where(common_words.c.stretch.between(bindparam("first"), bindparam("last")))
    .order_by(common_words.c.stretch)
)


def stretch_of(key: int) -> int:
    return (key + _lead()) >> STRETCH_BITS


def _lead() -> int:
    """A Space's first stretch has no documents before it, and so no pairs. This makes it a 32nd as long as the rest."""
    return 31 << STRETCH_BITS >> 5


def _parsed(codes: str) -> Common:
    return frozenset(map(int, codes.split()))


def for_key(tx: Transaction, shelf: Shelf, key: int) -> Common:
    """If its stretch has none yet, they are counted, and `keep` must then store them."""
    stored = tx.get(CommonWords, shelf=shelf, stretch=stretch_of(key))
    return _parsed(stored.codes) if stored else _counted(tx, shelf, key)


def keep(tx: Transaction, shelf: Shelf, key: int, common: Common) -> None:
    if not tx.get(CommonWords, shelf=shelf, stretch=stretch_of(key)):
        tx.insert(CommonWords, shelf=shelf, stretch=stretch_of(key), codes=" ".join(map(str, sorted(common))))


def _counted(tx: Transaction, shelf: Shelf, key: int) -> Common:
    earlier = positions.bounds(positions.space_number_of(key), before=key)
    sample = documents.keys(tx, shelf, earlier, SAMPLE_DOCUMENTS, oldest_first=False)
    holders, uses = Counter[bytes](), Counter[bytes]()
    for document in documents.each(tx, shelf, sample):
        # The start of a long text says enough.
        words = document._replace(texts=[text[:4096] for text in document.texts]).words()
        holders.update(set(words))
        uses.update(words)
    most = tx.engine.search.most_common_words
    common = [word for word, _ in uses.most_common() if holders[word] >= _LEAST_SPREAD / most * SAMPLE_DOCUMENTS]
    return frozenset(codes_of([word for word in common if word != MARK.encode()][:most]))


def spans(
    tx: Transaction, shelf: Shelf, query: Query, bounds: dict[str, int]
) -> Iterator[tuple[dict[str, int], Common]]:
    """`bounds` in parts, oldest first. Within a part, the same words of the query's phrases are common."""
    in_phrases = [word.encode() for term in query.terms if len(term.words) > 1 for word in term.words]
    if not in_phrases:
        yield bounds, frozenset()
        return
    codes = frozenset(codes_of(in_phrases))
    rows = tx.rows(_BETWEEN, shelf=shelf, first=stretch_of(bounds["after"]), last=stretch_of(bounds["before"]))
    common_in = {row.stretch: codes & _parsed(row.codes) for row in rows}
    changes = Counter(code for earlier, later in pairwise(common_in.values()) for code in earlier ^ later)
    unsteady = {code for code, count in changes.items() if count > _MOST_CHANGES}
    for common, alike in groupby(rows, lambda row: common_in[row.stretch] - unsteady):
        stretches = [row.stretch for row in alike]
        after, before = (stretches[0] << STRETCH_BITS) - _lead() - 1, ((stretches[-1] + 1) << STRETCH_BITS) - _lead()
        yield {"after": max(after, bounds["after"]), "before": min(before, bounds["before"])}, common
