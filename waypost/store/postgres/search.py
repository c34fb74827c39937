"""Search on PostgreSQL: an index of each document's distinct words, and their order kept beside it for phrases.

The `tsvector` has no positions, because it would forget those past 16,383.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple
from zlib import crc32

from pydantic_core import to_json
from sqlalchemy import ARRAY, BigInteger, Boolean, Text, all_, and_, bindparam, cast, column, false, func, or_, table
from sqlalchemy.dialects.postgresql import TSQUERY

from waypost.store.postgres.serving import SEARCHED_WORDS
from waypost.store.search.index import SHELVES, Common, Row, SearchIndex, Shelf, Source, Span, runs_of_common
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
_MOST_PAIRS, _ANY_PAIR = 1000, f"{MARK}p".encode()
_PAIR = _ANY_PAIR + b"%x"
# A walk reads every row of this many keys. Another follows for as long as one key in `_MOST_KEYS_FOR_A_MATCH` matched.
_KEYS_IN_A_WALK = 1024
_MOST_KEYS_FOR_A_MATCH = 300

_LOCK = "SELECT pg_advisory_xact_lock(hashtext('waypost index ' || current_schema()), %(space_number)s::integer)"
# Entries travel as one JSON array of arrays, which costs far less than parameters would.
_GIVEN_ROWS = """
    SELECT (given ->> 0)::bigint, string_to_array(given ->> 1, ' '), (given ->> 2)::tsvector, given ->> 3
    FROM jsonb_array_elements(%(rows)s::jsonb) AS given
"""
_IS_THE_ENTRY = """
    key = %(key)s AND facets = string_to_array(%(facets)s, ' ')
    AND words = %(words)s::tsvector AND in_order = %(in_order)s
"""

_all_facets, _any_facets, _phrases, _patterns = (
    bindparam(name, type_=ARRAY(Text)) for name in ("all_facets", "any_facets", "phrases", "patterns")
)
_all_words, _exact_words = (cast(bindparam(name, type_=Text), TSQUERY) for name in (SEARCHED_WORDS, "exact_words"))
_is_walk = cast(bindparam("is_walk"), Boolean)


class _Entry(NamedTuple):
    key: int
    # These two are separated by spaces, and PostgreSQL makes an array and a `tsvector` of them.
    facets: str
    words: str
    in_order: str


def _source(shelf: Shelf) -> Source:
    # Facets are apart from the words, so that the planner has statistics on rare ones too, and tests them cheaply.
    columns = column("key", BigInteger), column("facets"), column("words"), column("in_order", Text)
    index = table(f"search_{shelf}", *columns).c
    indexed = and_(
        or_(_all_facets.is_(None), index.facets.bool_op("@>")(_all_facets)),
        or_(_any_facets.is_(None), index.facets.bool_op("&&")(_any_facets)),
        or_(_all_words.is_(None), index.words.bool_op("@@")(_all_words)),
    )
    # The cheapest come first.
    row_by_row = and_(
        or_(~_is_walk, indexed),
        or_(_exact_words.is_(None), index.words.bool_op("@@")(_exact_words)),
        or_(_phrases.is_(None), index.in_order.like(all_(_phrases))),
        or_(_patterns.is_(None), index.in_order.bool_op("~")(all_(_patterns))),
    )
    # `coalesce` hides them from the planner, which then keeps their order, and doesn't take every phrase to be rare.
    return Source(index.key, and_(or_(_is_walk, indexed), func.coalesce(row_by_row, false())))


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
        found = [document.facets[0].encode(), *(pairs if len(pairs) <= _MOST_PAIRS else [_ANY_PAIR]), *own]
        return _Entry(document.key, " ".join(document.facets), _as_tsvector(found), in_order)

    def lock(self, tx: Transaction, space_number: int) -> None:
        tx.connection.execute(_LOCK, {"space_number": space_number})

    def add(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        tx.writes += 1
        tx.connection.execute(f"INSERT INTO search_{shelf} {_GIVEN_ROWS}", {"rows": to_json(rows).decode()})

    def remove(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        tx.writes += 1
        tx.connection.execute(
            f"DELETE FROM search_{shelf} WHERE key = ANY(%(keys)s)", {"keys": [row[0] for row in rows]}
        )

    def add_facet(self, tx: Transaction, shelf: Shelf, row: Row, facet: str) -> None:
        self.remove(tx, shelf, [row])
        self.add(tx, shelf, [row])

    def parts(self, spans: list[Span], found: list[int], *, oldest_first: bool) -> Iterator[Span]:
        """Matches are looked for row by row at first, and in the index only once they have proved rare.

        The index gives them in no order, so for one page it reads them all. And the planner can't tell when they are
        many: it takes words to be independent, and so any phrase to be rare.
        """
        walked = 0
        for bounds, common in spans:
            while len(found) >= walked // _MOST_KEYS_FOR_A_MATCH and _width(bounds) > 0:
                walk, bounds = _split(bounds, oldest_first)
                walked += _width(walk)
                yield walk, common
            if _width(bounds) > 0:
                yield bounds, common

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
            SEARCHED_WORDS: " & ".join(_as_tsquery(term, common, by_roots=term in many_forms) for term in query.terms),
            "exact_words": " & ".join(_as_tsquery(term, common, by_roots=False) for term in many_forms),
            # A word holds no character that is special to LIKE or to a regular expression. LIKE is the faster.
            "phrases": [f"%{_as_text(term)}%" for term in by_text if not term.facets],
            "patterns": [f"{_as_text(term)}| ({'|'.join(term.facets)}) " for term in by_text if term.facets],
        }
        is_walk = _width(bounds) <= _KEYS_IN_A_WALK
        return {name: values or None for name, values in wanted.items()} | {"is_walk": is_walk}

    def faults(self, tx: Transaction, shelf: Shelf, rows: Iterable[Row]) -> Iterator[str]:
        found, is_stored = 0, f"SELECT 1 FROM search_{shelf} WHERE {_IS_THE_ENTRY}"
        for row in rows:
            if tx.connection.execute(is_stored, _Entry(*row)._asdict()).fetchall():
                found += 1
            else:
                yield f"The search index lacks the entry {row[0]} of its {shelf}, or has other words for it."
        if tx.connection.execute(f"SELECT count(*) FROM search_{shelf}", {}).fetchall() != [(found,)]:
            yield f"The search index holds other words than the {shelf} that it is made from."


def _width(bounds: dict[str, int]) -> int:
    return bounds["before"] - bounds["after"] - 1


def _split(bounds: dict[str, int], oldest_first: bool) -> tuple[dict[str, int], dict[str, int]]:
    """The bounds of the next walk, and of the rest."""
    width = min(_width(bounds), _KEYS_IN_A_WALK)
    last_older = bounds["after"] + width if oldest_first else bounds["before"] - width - 1
    older, newer = bounds | {"before": last_older + 1}, bounds | {"after": last_older}
    return (older, newer) if oldest_first else (newer, older)


def _pairs(words: list[bytes], common: Common) -> list[bytes]:
    """As short digests, since the words' order is compared anyway."""
    pairs = dict.fromkeys(chain.from_iterable(map(pairwise, runs_of_common(words, common))))
    return [_PAIR % (digest >> 12) for digest in map(crc32, map(b" ".join, pairs))]


def _as_tsvector(words: list[bytes]) -> str:
    """The distinct words, as far as they fit."""
    distinct = list(dict.fromkeys(words))
    if max(map(len, distinct)) > _LONGEST_WORD:
        distinct = [word.decode()[:_LONGEST_WORD].encode() for word in distinct]
    if len(text := b" ".join(distinct)) > _MOST_WORD_BYTES:
        text = b" ".join(distinct[: bisect_right(list(accumulate(map(len, distinct))), _MOST_WORD_BYTES)])
    return text.decode()


def _as_tsquery(term: Term, common: Common, *, by_roots: bool) -> str:
    """With `by_roots`, any word that begins as one of the forms does."""
    own = " & ".join(word[:_LONGEST_WORD] + (":*" if term.is_start else "") for word in term.words)
    if pairs := _pairs([word.encode() for word in term.words], common):
        own += (b" & (%b | %b)" % (b" & ".join(pairs), _ANY_PAIR)).decode()
    shortest = min(map(len, term.forms), default=0)
    forms = {f"{form[:shortest]}:*" for form in term.forms} if by_roots else term.forms
    return f"({' | '.join([own, *forms, *term.facets])})"


def _as_text(term: Term) -> str:
    return f" {' '.join(term.words)}{'' if term.is_start else ' '}"
