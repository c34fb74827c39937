"""Search on PostgreSQL: an index of each document's distinct words, and their order kept beside it for phrases.

The `tsvector` has no positions, because it would forget those past 16,383.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any
from zlib import crc32

from sqlalchemy import ARRAY, BigInteger, Text, all_, and_, bindparam, cast, column, false, func, or_, table
from sqlalchemy.dialects.postgresql import TSQUERY

from waypost.store.search.index import SHELVES, Common, Row, SearchIndex, Shelf, Source, runs_of_common
from waypost.store.search.queries import Query, Term
from waypost.store.search.words import MARK, Document
from waypost.store.sql.transaction import Transaction

# An index entry must fit in a third of a page, so the index has only this much of a word.
_LONGEST_WORD = 100
# A `tsvector` refuses more than 1 MiB of distinct words. Only ligatures, once spelled out, could make so many.
_MOST_WORD_BYTES = 1_000_000
# The planner counts each word that it doesn't know as fairly common, so a long list of forms would pass for a common
# word, and have it scan the table.
_MOST_FORMS_SHOWN = 8
# A document with more pairs of common words than this has one word in their place, which passes for any pair.
_MOST_PAIRS, _ANY_PAIR = 1000, f"{MARK}p"

_all_facets, _any_facets, _phrases, _patterns = (
    bindparam(name, type_=ARRAY(Text)) for name in ("all_facets", "any_facets", "phrases", "patterns")
)
_all_words, _exact_words = (cast(bindparam(name, type_=Text), TSQUERY) for name in ("all_words", "exact_words"))


def _source(shelf: Shelf) -> Source:
    # Facets are apart from the words, so that the planner has statistics on rare ones too, and tests them cheaply.
    columns = column("key", BigInteger), column("facets"), column("words"), column("in_order", Text)
    index = table(f"search_{shelf}", *columns).c
    return Source(
        index.key,
        and_(
            or_(_all_facets.is_(None), index.facets.bool_op("@>")(_all_facets)),
            or_(_any_facets.is_(None), index.facets.bool_op("&&")(_any_facets)),
            or_(_all_words.is_(None), index.words.bool_op("@@")(_all_words)),
            # `coalesce` hides these from the planner, which would assume that every phrase is rare and so choose a plan
            # that is slow for a phrase of common words.
            or_(_exact_words.is_(None), func.coalesce(index.words.bool_op("@@")(_exact_words), false())),
            or_(_phrases.is_(None), func.coalesce(index.in_order.like(all_(_phrases)), false())),
            or_(_patterns.is_(None), func.coalesce(index.in_order.bool_op("~")(all_(_patterns)), false())),
        ),
    )


class PostgresIndex(SearchIndex):
    sources = {shelf: _source(shelf) for shelf in SHELVES}
    # Without a pair, a phrase means reading every row that has its words, which is far slower than on SQLite.
    most_common_words = 256
    most_in_a_batch = 128

    def row(self, document: Document, common: Common) -> Row:
        in_order = document.spaced()
        # The first facet may stand in for a word, as a sender's does for its name.
        own = in_order.encode().split()[: -len(document.facets)]
        pairs = _pairs(own, common)
        found = [document.facets[0], *(pairs if len(pairs) <= _MOST_PAIRS else [_ANY_PAIR]), *map(bytes.decode, own)]
        words = list(dict.fromkeys(word[:_LONGEST_WORD] for word in found))
        fitting = bisect_right(list(accumulate(map(len, map(str.encode, words)))), _MOST_WORD_BYTES)
        return document.key, document.facets, " ".join(words[:fitting]), in_order

    def add(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        tx.writes += 1
        statement = f"INSERT INTO search_{shelf} VALUES (%s, %b::text[], %s::tsvector, %s)"
        tx.connection.cursor().executemany(statement, rows)

    def remove(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        tx.writes += 1
        tx.connection.execute(f"DELETE FROM search_{shelf} WHERE key = ANY(%s)", ([row[0] for row in rows],))

    def add_facet(self, tx: Transaction, shelf: Shelf, row: Row, facet: str) -> None:
        self.remove(tx, shelf, [row])
        self.add(tx, shelf, [row])

    def parameters(
        self, tx: Transaction, shelf: Shelf, query: Query, common: Common, bounds: dict[str, int]
    ) -> dict[str, Any] | None:
        # At most one group has several facets: "sent by, sent to or shown to this Actor", or "in these Collections".
        [choice] = [group for group in query.facet_groups if len(group) > 1] or [[]]
        many_forms = [term for term in query.terms if len(term.forms) > _MOST_FORMS_SHOWN]
        by_text = [term for term in query.terms if len(term.words) > 1 or len("".join(term.words)) >= _LONGEST_WORD]
        wanted = {
            "all_facets": [group[0] for group in query.facet_groups if len(group) == 1],
            "any_facets": choice,
            "all_words": " & ".join(_as_tsquery(term, common, by_roots=term in many_forms) for term in query.terms),
            "exact_words": " & ".join(_as_tsquery(term, common, by_roots=False) for term in many_forms),
            # A word holds no character that is special to LIKE or to a regular expression. LIKE is the faster.
            "phrases": [f"%{_as_text(term)}%" for term in by_text if not term.facets],
            "patterns": [f"{_as_text(term)}| ({'|'.join(term.facets)}) " for term in by_text if term.facets],
        }
        return {name: values or None for name, values in wanted.items()}

    def faults(self, tx: Transaction, shelf: Shelf, rows: Iterable[Row]) -> Iterator[str]:
        found = 0
        same = "key = %s AND facets = %b::text[] AND words = %s::tsvector AND in_order = %s"
        for row in rows:
            if tx.connection.execute(f"SELECT 1 FROM search_{shelf} WHERE {same}", row).fetchone():
                found += 1
            else:
                yield f"The search index lacks the entry {row[0]} of its {shelf}, or has other words for it."
        if tx.connection.execute(f"SELECT count(*) FROM search_{shelf}").fetchone()[0] != found:
            yield f"The search index holds other words than the {shelf} that it is made from."


def _pairs(words: list[bytes], common: Common) -> list[str]:
    """As short digests, since the words' order is compared anyway."""
    pairs = dict.fromkeys(pair for run in runs_of_common(words, common) for pair in pairwise(run))
    return [f"{_ANY_PAIR}{crc32(b' '.join(pair)) >> 12:x}" for pair in pairs]


def _as_tsquery(term: Term, common: Common, *, by_roots: bool) -> str:
    """With `by_roots`, any word that begins as one of the forms does."""
    own = " & ".join(word[:_LONGEST_WORD] + (":*" if term.is_start else "") for word in term.words)
    if pairs := _pairs([word.encode() for word in term.words], common):
        own += f" & ({' & '.join(pairs)} | {_ANY_PAIR})"
    shortest = min(map(len, term.forms), default=0)
    forms = {f"{form[:shortest]}:*" for form in term.forms} if by_roots else term.forms
    return f"({' | '.join([own, *forms, *term.facets])})"


def _as_text(term: Term) -> str:
    return f" {' '.join(term.words)}{'' if term.is_start else ' '}"
