"""What Waypost writes into SQLite's own pages, at the moments when that could go wrong."""

import random
from contextlib import closing
from types import SimpleNamespace

import pytest

from waypost.data_folder import DataFolder
from waypost.store.sqlite import spare_room
from waypost.store.sqlite.engine import SqliteEngine


@pytest.fixture
def engine(tmp_path):
    with closing(SqliteEngine(DataFolder(tmp_path))) as engine:
        yield engine


def test_a_page_is_cleared_only_while_the_log_could_mend_it(engine, monkeypatch):
    chance, cleared, unprotected = random.Random(0), set(), set()
    with closing(engine.connect()) as writer, closing(engine.connect()) as backup:
        writer.execute("CREATE TABLE t(word TEXT UNIQUE); CREATE TABLE other(x)")
        with writer:
            writer.executemany("INSERT INTO t VALUES (?)", [(chance.randbytes(60).hex(),) for _ in range(500)])
        backup.execute("BEGIN IMMEDIATE")
        engine.checkpoints.after_commit(writer, "main", 1_000_000)
        backup.execute("ROLLBACK")
        writer.execute("INSERT INTO other VALUES (2)")

        def clear(_path, _unlock, pages):
            cleared.update(pages)
            unprotected.update(pages - set(engine.checkpoints._pages_in_log(writer.wal_checkpoint("main")[0])))

        with monkeypatch.context() as patch:
            patch.setattr(spare_room, "clear", clear)
            assert engine.checkpoints.empty_log()
        assert cleared == set(range(1, writer.pragma("page_count") + 1))
        assert not unprotected


def test_a_document_is_removed_after_others_of_very_many_words(engine):
    many = " ".join(f"a{number}" for number in range(30_000))
    texts = ["yak", " ".join(["zebra"] * 30_000), f"zebra {many}", "yak", "yak"]
    rows = [(key, [], text) for key, text in enumerate(texts, 1)]
    with closing(engine.connect()) as connection:
        connection.execute("""
            CREATE VIRTUAL TABLE search_mail USING fts5(text, content='', columnsize=0, tokenize='ascii');
            INSERT INTO search_mail(search_mail, rank) VALUES ('secure-delete', 1)
        """)
        tx = SimpleNamespace(connection=connection, writes=0, memo={})
        with connection:
            engine.search.add(tx, "mail", rows)
            connection.execute("INSERT INTO search_mail(search_mail) VALUES ('optimize')")
        with connection:
            engine.search.remove(tx, "mail", rows[1:4])
        assert connection.execute("SELECT rowid FROM search_mail('yak')").fetchall() == [(1,), (5,)]


def add_words(connection):
    """Enough for pages to split, which leaves copies of some in the spare room."""
    chance = random.Random(0)
    words = [chance.randbytes(chance.randint(8, 200)).hex() for _ in range(2000)]
    connection.execute("CREATE TABLE t(word TEXT PRIMARY KEY) WITHOUT ROWID; CREATE TABLE other(x)")
    with connection:
        connection.executemany("INSERT INTO t VALUES (?)", [(word,) for word in words])
    return words


def stored_twice(folder, words):
    stored = DataFolder(folder).database.read_bytes()
    return [word for word in words if stored.count(word.encode()) > 1]


@pytest.mark.parametrize("failing", ["spare_room.clear", "checkpoints.Checkpoints._pages_in_log"])
@pytest.mark.parametrize("is_log_used_again", [False, True])
def test_pages_that_a_fault_left_uncleared_are_cleared_by_the_next_server(
    tmp_path, monkeypatch, failing, is_log_used_again
):
    def fail(*_):
        raise OSError("Input/output error")

    first = SqliteEngine(DataFolder(tmp_path))
    # This stays open as a backup's would, so SQLite remembers that the log was copied.
    with closing(first.connect()) as other_program:
        with monkeypatch.context() as patch, closing(first):
            words = add_words(other_program)
            patch.setattr(f"waypost.store.sqlite.{failing}", fail)
            first.checkpoints.after_commit(other_program, "main", 1_000_000)
        assert stored_twice(tmp_path, words)
        if is_log_used_again:
            other_program.execute("INSERT INTO other VALUES (1)")
        with closing(SqliteEngine(DataFolder(tmp_path))) as second:
            assert second.checkpoints.empty_log()
            assert stored_twice(tmp_path, words) == []
    assert list(tmp_path.glob("*clearing*")) == []
