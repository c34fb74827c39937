"""Search on SQLite: an FTS5 index, and beside it the newest messages' words, which a search reads through.

FTS5 writes a segment for each transaction, so it takes a few hundred documents at once far more cheaply than a few.
"""

import json
from typing import Any

from sqlalchemy import Integer, bindparam, column, table, text

from waypost.store.engine import Connection, SearchSource
from waypost.store.search_text import Document, Query

# Recent words move into the index once there are this many. Scanning them costs a search about two milliseconds.
RECENT_CHARACTERS = 512 << 10
# A shorter document counts as this size, since scanning any row costs about that much.
_MIN_DOCUMENT_CHARACTERS = 1024

# What FTS5's `ascii` tokenizer takes for separators. Normalising has already made the non-ASCII ones spaces.
_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

_index = table("search", column("rowid", Integer), column("search"))
_recent = table("search_recent", column("position", Integer))
_HOLDS_ONE_OF_EACH_GROUP = text("""NOT EXISTS (
    SELECT 1 FROM json_each(:needles) AS choices
    WHERE NOT EXISTS (SELECT 1 FROM json_each(choices.value) AS needle WHERE instr(words, needle.value))
)""")
SOURCES = (
    SearchSource(_index.c.rowid, _index.c.search.op("MATCH", is_comparison=True)(bindparam("match"))),
    SearchSource(_recent.c.position, _HOLDS_ONE_OF_EACH_GROUP),
)


def spaced_words(document: Document) -> str:
    """Each word between single spaces, so that a phrase is a substring."""
    return b" ".join([b"", *document.indexed_text().encode().translate(_TO_SPACES).split(), b""]).decode()


def parameters(query: Query) -> dict[str, Any]:
    groups = [[" ".join(phrase)] for phrase in query.phrases] + query.facet_groups
    return {
        # Words hold only letters, digits and our mark, so the quotes around them can't be broken out of.
        "match": " AND ".join("(" + " OR ".join(f'"{words}"' for words in group) + ")" for group in groups),
        "needles": json.dumps([[f" {words} " for words in group] for group in groups]),
    }


def add(connection: Connection, documents: list[Document]) -> int:
    """Returns how many characters this adds towards RECENT_CHARACTERS."""
    size = 0
    # One statement for many documents, since each statement gives up the interpreter lock and must win it back.
    for start in range(0, len(documents), 128):
        rows = [(document.position, spaced_words(document)) for document in documents[start : start + 128]]
        values = [value for row in rows for value in row]
        connection.execute(f"INSERT INTO search_recent VALUES {','.join(['(?,?)'] * len(rows))}", values)
        size += sum(max(len(words), _MIN_DOCUMENT_CHARACTERS) for _, words in rows)
    return size


def move_recent_to_index(connection: Connection) -> None:
    connection.execute("INSERT INTO search(rowid, text) SELECT position, words FROM search_recent ORDER BY position")
    connection.execute("DELETE FROM search_recent")


def remove(connection: Connection, document: Document) -> None:
    connection.execute("DELETE FROM search_recent WHERE position = ?", (document.position,))
    if not connection.changes():
        entry = (document.position, document.indexed_text())
        connection.execute("INSERT INTO search(search, rowid, text) VALUES ('delete', ?, ?)", entry)
