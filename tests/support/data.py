"""Looking at a server's store from outside: its files, its tables, and the commands that care for it."""

import re
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path

import psycopg

from tests.support import forking
from tests.support.process import WAYPOST, environment

_ZLIB_HEADER = b"\x78\x5e"


def with_inflated(stored):
    """These bytes, and then the text of each compressed body among them, as far as it can be read."""
    texts = [stored]
    for header in re.finditer(re.escape(_ZLIB_HEADER), stored):
        stream = zlib.decompressobj()
        # A body that runs over into another page, or is partly overwritten, breaks off somewhere.
        with suppress(zlib.error):
            for start in range(header.start(), len(stored), 64):
                texts.append(stream.decompress(stored[start : start + 64]))
                if stream.eof:
                    break
    return b"".join(texts)


class Place:
    """Where a store is, or is to be: a data folder, and the settings that go with it."""

    def __init__(self, folder, **settings):
        self.folder, self.settings = Path(folder), settings

    @classmethod
    def of(cls, server):
        return cls(server.folder.path, **server._settings)

    def waypost(self, *words):
        command = [WAYPOST, *words, "--data", self.folder]
        done = forking.run(command, env=environment(**self.settings), text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def succeeds(self, *words):
        done = self.waypost(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refuses(self, *words):
        done = self.waypost(*words)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stdout + done.stderr

    def connect(self):
        if url := self.settings.get("database_url"):
            return psycopg.connect(url, autocommit=True)
        return sqlite3.connect(self.folder / "waypost.db", isolation_level=None, timeout=60)

    def sql(self, statement):
        with closing(self.connect()) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def files_with(self, text):
        def holds(path):
            # A running server may remove a file meanwhile.
            with suppress(FileNotFoundError):
                return path.is_file() and text.lower().encode() in with_inflated(path.read_bytes()).lower()

        return [path.name for path in self.folder.rglob("*") if holds(path)]

    def holders_of(self, text):
        return self.files_with(text) + (self.tables_with(text) if "database_url" in self.settings else [])

    def tables_with(self, text):
        """On PostgreSQL."""
        tables = [name for (name,) in self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        # A row's text shows its bytes, such as a small file's, in hex.
        holds = f"t::text ILIKE '%{text}%' OR t::text LIKE '%{text.encode().hex()}%'"
        return [name for name in tables if self.sql(f"SELECT 1 FROM {name} t WHERE {holds}")]
