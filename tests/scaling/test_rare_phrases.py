"""A search for a rare phrase runs a statement for each stretch of keys, so each must keep to its own stretch."""

import apsw

from waypost.store.search.queries import Query, terms_of
from waypost.store.search.words import Document
from waypost.store.sqlite.search import SqliteIndex

KEYS = 40_000


def test_sqlite_looks_for_a_phrase_only_near_the_bounds():
    index, database = SqliteIndex(), apsw.Connection(":memory:")
    # Small pages, since the work is counted in pages.
    database.execute("CREATE VIRTUAL TABLE mail USING fts5(text, content='', tokenize='ascii')")
    database.execute("INSERT INTO mail(mail, rank) VALUES ('pgsz', 200)")
    rows = [index.row(Document(key, ["b a" if key == 21_000 else "a b"], []), frozenset()) for key in range(KEYS)]
    with database:
        database.executemany("INSERT INTO mail(rowid, text) VALUES (?, ?)", [(key, text) for key, _, text in rows])

    def pages_read(after, before, order):
        bounds = {"after": after, "before": before}
        match = index.parameters(None, "mail", Query(terms_of('"b a"'), []), frozenset(), bounds)
        statement = f"SELECT rowid FROM mail(:match) WHERE rowid > :after AND rowid < :before ORDER BY rowid {order}"
        database.status(apsw.SQLITE_DBSTATUS_CACHE_HIT, True)
        assert database.execute(statement, match | bounds).fetchall() == [(21_000,)]
        return database.status(apsw.SQLITE_DBSTATUS_CACHE_HIT)[0]

    for order in ("DESC", "ASC"):
        assert pages_read(20_000, 22_000, order) < pages_read(0, KEYS, order) / 4
