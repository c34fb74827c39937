"""FTS5 finds each page of its index by the start of that page's first word, and keeps this key when the word goes.

The key may be most of an erased word, or all of it. So it is made anew from the word that now comes first.
The tables and the pages' layout are described at https://www.sqlite.org/fts5.html#fts5_data_structures.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import apsw
from pydantic_core import to_json

# In each segment, the key of the page on which each word would be, if the word begins with that key. FTS5 puts a `0`
# before every word.
_NEAREST_KEYS = """
    WITH RECURSIVE segments(id) AS MATERIALIZED (
        SELECT min(segid) FROM {index}_idx
        UNION ALL
        SELECT (SELECT min(segid) FROM {index}_idx WHERE segid > id) FROM segments WHERE id IS NOT NULL
    ),
    words(word) AS MATERIALIZED (SELECT CAST('0' || value AS BLOB) FROM json_each(?)),
    nearest(id, word, term) AS MATERIALIZED (
        SELECT id, word, (SELECT max(term) FROM {index}_idx WHERE segid = id AND term <= word)
        FROM segments CROSS JOIN words
    )
"""
_KEYS_BEGINNING_WORDS = f"""
    {_NEAREST_KEYS},
    found(id, term) AS MATERIALIZED (
        SELECT DISTINCT id, term FROM nearest WHERE length(term) AND term = substr(word, 1, length(term))
    )
    SELECT segid, found.term, (SELECT block FROM {{index}}_data WHERE id = (segid << 37) + (pgno >> 1))
    FROM found CROSS JOIN {{index}}_idx AS keys ON keys.segid = found.id AND keys.term = found.term
"""
# The lowest bit of `pgno` says that the page's last word has a long list of documents, with an index of its own.
_PAGES_WITH_LIST_INDEX = f"""
    {_NEAREST_KEYS}
    SELECT DISTINCT segid, keys.term, (segid << 37) + (pgno >> 1)
    FROM nearest CROSS JOIN {{index}}_idx AS keys ON keys.segid = nearest.id AND keys.term = nearest.term
    WHERE pgno & 1
"""


@contextmanager
def dropping_stale_list_indexes(connection: apsw.Connection, index: str, words: Iterable[str]) -> Iterator[None]:
    """Wrap the removal of these words.

    When a page loses its last word, FTS5 takes that word's index for the one that is now last. It then fails to find
    that one's documents, and to remove them.
    """

    def last_word_of(page_id: int) -> bytes | None:
        return _last_word(connection.execute(f"SELECT block FROM {index}_data WHERE id = ?", (page_id,)).get)

    listed = to_json(sorted(words)).decode()
    pages: list[Any] = connection.execute(_PAGES_WITH_LIST_INDEX.format(index=index), (listed,)).fetchall()
    before = [last_word_of(page_id) for _, _, page_id in pages]
    yield
    connection.execute(f"INSERT INTO {index}({index}) VALUES ('flush')")
    for (segment, key, page_id), word in zip(pages, before, strict=True):
        if last_word_of(page_id) != word:
            connection.execute(f"UPDATE {index}_idx SET pgno = pgno & ~1 WHERE segid = ? AND term = ?", (segment, key))


def renew(connection: apsw.Connection, index: str, removed_words: Iterable[str]) -> None:
    # FTS5 holds its changes in memory until the commit.
    connection.execute(f"INSERT INTO {index}({index}) VALUES ('flush')")
    words = to_json(sorted(removed_words)).decode()
    found: list[Any] = connection.execute(_KEYS_BEGINNING_WORDS.format(index=index), (words,)).fetchall()
    for segment, key, page in found:
        first = _first_word(page)
        if first is None:
            # A merge that is under way has taken the page, and leaves its key until it ends.
            connection.execute(f"DELETE FROM {index}_idx WHERE segid = ? AND term = ?", (segment, key))
        elif not first.startswith(key):
            new_key = next(first[:size] for size in range(1, len(first) + 1) if first[:size] > key)
            connection.execute(f"UPDATE {index}_idx SET term = ? WHERE segid = ? AND term = ?", (new_key, segment, key))


def _first_word(page: bytes | None) -> bytes | None:
    """A page's footer lists where its words begin. The first is written out whole, after its length."""
    if page is None or (footer := int.from_bytes(page[2:4])) >= len(page):
        return None
    place, _ = _varint(page, footer)
    length, start = _varint(page, place)
    return page[start : start + length]


def _last_word(page: bytes | None) -> bytes | None:
    """Each word after the first gives how much it shares with the one before it, and then the rest."""
    word = _first_word(page)
    if page is None or word is None:
        return None
    place, in_footer = _varint(page, int.from_bytes(page[2:4]))
    while in_footer < len(page):
        distance, in_footer = _varint(page, in_footer)
        place += distance
        shared, start = _varint(page, place)
        length, start = _varint(page, start)
        word = word[:shared] + page[start : start + length]
    return word


def _varint(page: bytes, place: int) -> tuple[int, int]:
    """The number, and the place after it."""
    number = 0
    while page[place] & 0x80:
        number, place = number << 7 | page[place] & 0x7F, place + 1
    return number << 7 | page[place], place + 1
