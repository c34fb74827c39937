"""FTS5 finds each page of its index by the start of that page's first word, and keeps this key when the word goes.

The key may be most of an erased word, or all of it. So it is made anew from the word that now comes first.
The tables and the pages' layout are described at https://www.sqlite.org/fts5.html#fts5_data_structures.
"""

from collections.abc import Iterable
from typing import Any

import apsw
from pydantic_core import to_json

# In each segment, the key of the page on which each word would be, if the word begins with that key. FTS5 puts a `0`
# before every word.
_KEYS_BEGINNING_WORDS = """
    WITH RECURSIVE segments(id) AS MATERIALIZED (
        SELECT min(segid) FROM {index}_idx
        UNION ALL
        SELECT (SELECT min(segid) FROM {index}_idx WHERE segid > id) FROM segments WHERE id IS NOT NULL
    ),
    words(word) AS MATERIALIZED (SELECT CAST('0' || value AS BLOB) FROM json_each(?)),
    nearest(id, word, term) AS MATERIALIZED (
        SELECT id, word, (SELECT max(term) FROM {index}_idx WHERE segid = id AND term <= word)
        FROM segments CROSS JOIN words
    ),
    found(id, term) AS MATERIALIZED (
        SELECT DISTINCT id, term FROM nearest WHERE length(term) AND term = substr(word, 1, length(term))
    )
    SELECT segid, found.term, (SELECT block FROM {index}_data WHERE id = (segid << 37) + (pgno >> 1))
    FROM found CROSS JOIN {index}_idx AS keys ON keys.segid = found.id AND keys.term = found.term
"""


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


def _varint(page: bytes, place: int) -> tuple[int, int]:
    """The number, and the place after it."""
    number = 0
    while page[place] & 0x80:
        number, place = number << 7 | page[place] & 0x7F, place + 1
    return number << 7 | page[place], place + 1
