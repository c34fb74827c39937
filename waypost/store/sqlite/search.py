"""Search on SQLite: for each shelf, an FTS5 index that keeps no text, and a view of the words that it holds."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Integer, bindparam, column, table

from waypost.store.search.index import COMPACTS_LATER, SHELVES, Common, Row, SearchIndex, Shelf, Source, runs_of_common
from waypost.store.search.queries import Query, Term
from waypost.store.search.words import MARK, Document
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.sqlite import page_keys

_MARK = MARK.encode()
# FTS5's `ascii` tokenizer keeps this much of a word.
_LONGEST_WORD_BYTES = 32768
# FTS5 answers `start*` by reading every entry of every such word first, where it reads a list of words only as far as
# the page needs. So a start is spelled out as the words that the index has, unless there are more than this.
_MOST_SPELLED_OUT = 100
# FTS5 compares a key with the statement's bounds only once it has a match, so a rare phrase would be sought far past
# them. Therefore some documents have a word for their block of keys, and a phrase's query also matches those of the
# blocks just outside its bounds. The step is prime, so that no rhythm of mail and receipts skips them all.
_BLOCK_BITS, _FENCE_STEP = 10, 31

_NEXT_WORD = "SELECT term FROM search_{shelf}_words WHERE term >= {least} LIMIT 1"
# Each step leaps over a word's entries: a space sorts before whatever could follow in a longer word.
_WORDS_STARTING = f"""
    WITH RECURSIVE found(word) AS (
        SELECT ({_NEXT_WORD.replace("{least}", "?1")})
        UNION ALL
        SELECT ({_NEXT_WORD.replace("{least}", "word || ' '")}) FROM found WHERE instr(word, ?1) = 1
        LIMIT ?2
    )
    SELECT json_group_array(word) FROM found WHERE instr(word, ?1) = 1
"""


def _source(shelf: Shelf) -> Source:
    index = table(name := f"search_{shelf}", column("rowid", Integer), column(name))
    return Source(index.c.rowid, index.c[name].op("MATCH", is_comparison=True)(bindparam("match")))


class SqliteIndex(SearchIndex):
    sources = {shelf: _source(shelf) for shelf in SHELVES}
    most_common_words = 64
    most_in_a_batch = 1024

    def row(self, document: Document, common: Common) -> Row:
        words = document.words()
        pairs, last = [_MARK], None
        for run in runs_of_common(words, common):
            # Otherwise the pairs of two runs would pass for those of one.
            pairs += [_MARK, *_pairs(run)] if run[0] == last else _pairs(run)
            last = run[-1]
        fence = [] if document.key % _FENCE_STEP else [_fence(document.key >> _BLOCK_BITS)]
        ending = " ".join([*document.facets, *fence]).encode()
        return document.key, document.facets, b" ".join([*words, *pairs, ending]).decode()

    def add(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        # One statement for all, since FTS5 writes a segment for each.
        _write(tx, f"INSERT INTO search_{shelf}(rowid, text) SELECT", rows)

    def remove(self, tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
        if tx.memo.get(COMPACTS_LATER):
            return _mark_as_removed(tx, shelf, rows)
        # FTS5 writes its changes out between two rows once they fill its memory (`hashsize`). The next row would then
        # meet the stale list indexes that `page_keys` drops only afterwards, so no statement may get that far.
        for some in walking.helpings(rows, _most_bytes_in_memory):
            index, words = f"search_{shelf}", {word for _, _, text in some for word in text.split(" ")}
            with page_keys.dropping_stale_list_indexes(tx.connection, index, words):
                _delete(tx, shelf, some)
            page_keys.renew(tx.connection, index, words)

    def add_facet(self, tx: Transaction, shelf: Shelf, row: Row, facet: str) -> None:
        # An index that keeps no text takes more words under a key that it has. Removing the others first is slow,
        # because `secure-delete` rewrites a page for each.
        self.add(tx, shelf, [(row[0], [facet], facet)])

    def compact(self, tx: Transaction, shelf: Shelf, pages: int, *, is_first: bool) -> bool:
        if is_first:
            # FTS5 would leave a lone segment as it is. No document has the key 0.
            self.add(tx, shelf, filler := [(0, [], "0")])
            _mark_as_removed(tx, shelf, filler)
        # As FTS5's manual has it: a negative number begins a merge of all segments, and a positive one goes on with it.
        merge = f"INSERT INTO search_{shelf}(search_{shelf}, rank) VALUES ('merge', ?)"
        changes = tx.connection.total_changes()
        tx.writes += 1
        tx.connection.execute(merge, (-pages if is_first else pages,))
        return tx.connection.total_changes() - changes > 1

    def parameters(
        self, tx: Transaction, shelf: Shelf, query: Query, common: Common, bounds: dict[str, int]
    ) -> dict[str, Any] | None:
        groups = [list(map(_quoted, group)) for group in query.facet_groups]
        for term in query.terms:
            groups.append([*_choices(tx, shelf, term, common), *map(_quoted, term.facets)])
            if not groups[-1]:
                return None
        match = " AND ".join(f"({' OR '.join(group)})" for group in groups)
        if any(len(term.words) > 1 for term in query.terms):
            outside = (bounds["after"] >> _BLOCK_BITS) - 1, (bounds["before"] >> _BLOCK_BITS) + 1
            match = " OR ".join([f"({match})", *(_quoted(_fence(block)) for block in outside)])
        return {"match": match}

    def faults(self, tx: Transaction, shelf: Shelf, rows: Iterable[Row]) -> Iterator[str]:
        """The index keeps no text to compare. So look each document up, and compare one checksum of all the words."""
        expected, index = 0, f"search_{shelf}"
        lookup = f"SELECT 1 FROM {index} WHERE rowid = ? AND {index} MATCH ?"
        for key, facets, text in rows:
            expected += sum(hash(word[:_LONGEST_WORD_BYTES]) for word in text.encode().split())
            if not tx.connection.execute(lookup, (key, _quoted(" ".join(facets[:2])))).fetchall():
                yield f"The search index lacks the entry {key} of its {shelf}."
        tx.connection.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{shelf} USING fts5vocab(main, {index}, row)")
        words = tx.connection.execute(f"SELECT CAST(term AS BLOB), cnt FROM temp.{shelf}")
        if sum(hash(word) * count for word, count in words) != expected:
            yield f"The search index holds other words than the {shelf} that it is made from."


def _most_bytes_in_memory(row: Row) -> int:
    """What FTS5 may take to note the row's removal: each word, with an entry in a hash table."""
    text = row[2].encode()
    return len(text) + 80 * (text.count(b" ") + 1)


def _delete(tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
    _write(tx, f"INSERT INTO search_{shelf}(search_{shelf}, rowid, text) SELECT 'delete',", rows)


def _mark_as_removed(tx: Transaction, shelf: Shelf, rows: list[Row]) -> None:
    """No search finds them from now on, but their words stay on the disk until all segments are merged."""
    # Changing an option first writes out what FTS5 holds in memory, under the old one.
    set_secure_delete = f"INSERT INTO search_{shelf}(search_{shelf}, rank) VALUES ('secure-delete', ?)"
    tx.connection.execute(set_secure_delete, (0,))
    _delete(tx, shelf, rows)
    tx.connection.execute(set_secure_delete, (1,))


def _write(tx: Transaction, beginning: str, rows: list[Row]) -> None:
    tx.writes += 1
    texts = to_json({key: text for key, _, text in rows}).decode()
    tx.connection.execute(f"{beginning} CAST(key AS INTEGER), value FROM json_each(?)", (texts,))


def _fence(block: int) -> str:
    return f"{MARK}b{block}"


def _pairs(run: list[bytes]) -> list[bytes]:
    return [b"%bp%b%b%b" % (_MARK, first, _MARK, second) for first, second in pairwise(run)]


def _quoted(words: str) -> str:
    """Words hold only letters, digits and our mark, so the quotes around them can't be broken out of."""
    return f'"{words}"'


def _choices(tx: Transaction, shelf: Shelf, term: Term, common: Common) -> list[str]:
    if len(term.words) > 1:
        return [_phrase([word.encode() for word in term.words], common)]
    # One request may search many times.
    if (key := ("spellings", shelf, term)) not in tx.memo:
        tx.memo[key] = [*_spellings(tx, shelf, term), *map(_quoted, _held(tx, shelf, sorted(term.forms)))]
    return tx.memo[key]


def _phrase(words: list[bytes], common: Common) -> str:
    """Pairs of common words are far rarer than the words, so the index has far fewer places to compare."""
    runs = runs_of_common(words, common)
    needed = [*map(_pairs, runs), *([] if runs == [words] else [words])]
    return f"({' AND '.join(_quoted(b' '.join(each).decode()) for each in needed)})"


def _spellings(tx: Transaction, shelf: Shelf, term: Term) -> list[str]:
    [word] = term.words
    if not term.is_start:
        return [_quoted(word)]
    [(found,)] = tx.connection.execute(_WORDS_STARTING.format(shelf=shelf), (word, _MOST_SPELLED_OUT + 1))
    words = json.loads(found)
    return list(map(_quoted, words)) if len(words) <= _MOST_SPELLED_OUT else [f"{_quoted(word)}*"]


def _held(tx: Transaction, shelf: Shelf, words: list[str]) -> Iterator[str]:
    """Those of these sorted words that the index has. Each look-up rules out all that sort before its answer."""
    place = 0
    while place < len(words):
        rows = tx.connection.execute(_NEXT_WORD.format(shelf=shelf, least="?"), (words[place],)).fetchall()
        if not rows:
            return
        [(held,)] = rows
        place = bisect_right(words, held)
        if words[place - 1] == held:
            yield held
