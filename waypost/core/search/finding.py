"""Running a query: in the index up to its mark, and through the documents themselves past it."""

from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, select

from waypost.contract.errors import invalid
from waypost.contract.search import moment
from waypost.core.feed import positions
from waypost.core.search import common_words, documents, facets, indexing
from waypost.store.search import queries
from waypost.store.search.index import Shelf, Source
from waypost.store.search.queries import Query, Term
from waypost.store.search.words import folded
from waypost.store.sql.statements import row_exists, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import actors, spaces
from waypost.store.tables.search import file_entries

_READ_AT_ONCE = 64
_NAMES = select(*actors.c["actor_id", "handle", "display_name"]).where(
    spaces.c.number == bindparam("space_number"), actors.c.space_id == spaces.c.space_id, actors.c.kind != "group"
)


def terms_with_senders(tx: Transaction, space_number: int, typed: str) -> list[Term]:
    """A term that is whole words of an Actor's name also finds what it sent. Names change, so none is indexed."""
    if (key := ("terms", space_number, typed)) not in tx.memo:
        rows = tx.rows(_NAMES, space_number=space_number)
        names = {facets.sender(row.actor_id): _spaced(row.handle, row.display_name) for row in rows}
        tx.memo[key] = [
            term._replace(facets=tuple(sender for sender, name in names.items() if wanted in name))
            for term in queries.terms_of(typed)
            for wanted in [f" {' '.join(term.words)} "]
        ]
    return tx.memo[key]


@lru_cache(4096)
def _spaced(*names: str) -> str:
    return "".join(f" {' '.join(folded(name).split())} " for name in names)


def times_of(request: Any) -> dict[str, Any]:
    """The values for `within_times`, from a request's `since` and `until`."""
    given = {"since": request.since, "until": request.until}
    times = {name: moment(text, is_end=name == "until") for name, text in given.items() if text}
    if len(times) == len(given) and times["since"] > times["until"]:
        raise invalid(f"`since` ({times['since']}) is later than `until` ({times['until']}). Swap them.")
    return times


def within_times(time: ColumnElement[str], given: Container[str]) -> list[ColumnElement[bool]]:
    conditions = {"since": unindexed(time) >= bindparam("since"), "until": unindexed(time) <= bindparam("until")}
    return [condition for name, condition in conditions.items() if name in given]


def entries_where(source: Source | None, *conditions: ColumnElement[bool]) -> Select[Any]:
    """A statement for `keys` on the shelf of files, from conditions on `file_entries`."""
    key = source.key if source else file_entries.c.key
    if source:
        conditions = source.condition, row_exists(file_entries, file_entries.c.key == key, *conditions)
    return select(key).where(*conditions, positions.between_bounds(key)).order_by(key.desc()).limit(bindparam("size"))


def keys(
    tx: Transaction,
    shelf: Shelf,
    query: Query,
    statement: Callable[[Source | None], Select[Any]],
    values: dict[str, Any],
    bounds: dict[str, int],
    size: int,
    *,
    oldest_first: bool = False,
    tables_know_facets: bool = True,
) -> list[int]:
    """The first `size` documents that match, and that `statement` lets through.

    The index only proposes, so it can never widen what someone sees. `statement` gives the ordered keys that the tables
    allow: of those from a source, or with None of all. It takes `values`, `bounds` and `size`.
    """
    through = indexing.mark_of(tx, shelf, positions.space_number_of(bounds["after"])).through

    def past_mark() -> Iterator[int]:
        within = bounds | {"after": max(bounds["after"], through)}
        if not query.terms and tables_know_facets:
            yield from tx.scalars(statement(None), **values, **within, size=size)
            return
        allowed = tx.scalars(statement(None), **values, **within, size=within["before"])
        unindexed = documents.each(tx, shelf, allowed, _READ_AT_ONCE)
        yield from (document.key for document in unindexed if query.matches(document))

    def indexed() -> Iterator[int]:
        index, within = tx.engine.search, bounds | {"before": min(bounds["before"], through + 1)}
        if within["after"] >= through:
            return
        spans = list(common_words.spans(tx, shelf, query, within))
        found: list[int] = []
        for part, common in index.parts(spans if oldest_first else spans[::-1], found, oldest_first=oldest_first):
            if parameters := index.parameters(tx, shelf, query, common, part):
                more = tx.scalars(
                    statement(index.sources[shelf]), **values, **parameters, **part, size=size - len(found)
                )
                found += more
                yield from more

    return list(islice(chain(indexed(), past_mark()) if oldest_first else chain(past_mark(), indexed()), size))
