"""Looking at a server's store from outside: its files, its tables, and the commands that care for it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psycopg

from tests.support import forking
from tests.support.process import WAYPOST, environment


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
                return path.is_file() and text.lower().encode() in path.read_bytes().lower()

        return [path.name for path in self.folder.rglob("*") if holds(path)]

    def holders_of(self, text):
        return self.files_with(text) + (self.tables_with(text) if "database_url" in self.settings else [])

    def tables_with(self, text):
        """On PostgreSQL."""
        tables = [name for (name,) in self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        return [name for name in tables if self.sql(f"SELECT 1 FROM {name} t WHERE t::text ILIKE '%{text}%'")]
