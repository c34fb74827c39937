"""The local SQLite file that an identity's listener and hooks share. Every change is synced before it returns.

It holds ids, and nothing that a sender wrote: the owner can't erase what is kept here.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from waypost.client.files import DURABLE_SQLITE

if TYPE_CHECKING:
    from waypost.contract.obligations import WakeOutcome
    from waypost.contract.receipts import FeedItem

_TABLES = """
CREATE TABLE IF NOT EXISTS feed (item_id TEXT PRIMARY KEY, item TEXT NOT NULL);
-- A message is pending until a wake has run for it.
CREATE TABLE IF NOT EXISTS arrivals (message_id TEXT PRIMARY KEY, arrived_at REAL NOT NULL, pending INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS pending_arrivals ON arrivals (arrived_at) WHERE pending;
CREATE TABLE IF NOT EXISTS wakes (
    request_id TEXT PRIMARY KEY, adapter TEXT NOT NULL, message_ids TEXT NOT NULL, started_at REAL NOT NULL,
    outcome TEXT, detail TEXT, reported INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
"""
# Waypost 0.1.0 kept each message's subject. The version is set last, so that a crash on the way repeats it all.
_DROP_SUBJECTS = "UPDATE feed SET item = json_remove(item, '$.data.subject'); VACUUM; PRAGMA user_version = 1;"
HOUR = 3600
# Only the newest rows of each kind are kept. Mail that is still unread after so many later ones may get a second wake.
KEPT_ROWS = 10_000


class LocalWake(NamedTuple):
    request_id: str
    adapter: str
    message_ids: list[str]
    outcome: "WakeOutcome | None" = None
    detail: str | None = None


class Store:
    """For one thread."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._db = sqlite3.connect(folder / "listener.sqlite", timeout=30)
        self._db.executescript(DURABLE_SQLITE)
        self._db.executescript(f"BEGIN IMMEDIATE; {_TABLES} COMMIT;")
        if self._db.execute("PRAGMA user_version").fetchone() == (0,):
            self._db.executescript(_DROP_SUBJECTS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def save_page(self, items: Sequence["FeedItem"], incoming_ids: Iterable[str]) -> None:
        """A page and its pending wakes are stored together or not at all. What is stored already is left as it is."""
        with self._db:
            rows = [(item.item_id, _without_content(item)) for item in items]
            self._db.executemany("INSERT OR IGNORE INTO feed VALUES (?, ?)", rows)
            self._drop_oldest("feed")
            self._add_arrivals(incoming_ids)

    def add_arrivals(self, message_ids: Iterable[str]) -> None:
        with self._db:
            self._add_arrivals(message_ids)

    def pending(self) -> dict[str, float]:
        """When each pending message arrived, oldest first."""
        return dict(self._db.execute("SELECT message_id, arrived_at FROM arrivals WHERE pending ORDER BY arrived_at"))

    def forget(self, message_ids: Iterable[str]) -> None:
        """For mail that is not unread. A blocked task becomes unread later, and must then count as new."""
        with self._db:
            rows = [(message_id,) for message_id in message_ids]
            self._db.executemany("DELETE FROM arrivals WHERE message_id = ?", rows)

    def begin_wake(self, wake: LocalWake) -> None:
        with self._db:
            self._db.execute("DELETE FROM wakes WHERE reported AND started_at < ?", [time.time() - HOUR])
            self._db.execute(
                "INSERT INTO wakes (request_id, adapter, message_ids, started_at) VALUES (?, ?, ?, ?)",
                [wake.request_id, wake.adapter, json.dumps(wake.message_ids), time.time()],
            )

    def end_wake(self, wake: LocalWake, settled_ids: Iterable[str]) -> None:
        with self._db:
            self._db.execute(
                "UPDATE wakes SET outcome = ?, detail = ? WHERE request_id = ?",
                [wake.outcome, wake.detail, wake.request_id],
            )
            self._settle(settled_ids)

    def unreported_wakes(self) -> list[LocalWake]:
        rows = self._db.execute(
            "SELECT request_id, adapter, message_ids, outcome, detail FROM wakes WHERE NOT reported"
        )
        return [LocalWake(request_id, adapter, json.loads(ids), *end) for request_id, adapter, ids, *end in rows]

    def mark_reported(self, wake: LocalWake) -> None:
        with self._db:
            self._db.execute("UPDATE wakes SET reported = 1 WHERE request_id = ?", [wake.request_id])

    def wakes_in_last_hour(self) -> int:
        return self._db.execute("SELECT count(*) FROM wakes WHERE started_at > ?", [time.time() - HOUR]).fetchone()[0]

    def note(self, name: str, default: Any = None) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else default

    def set_note(self, name: str, value: Any) -> None:
        """None removes it."""
        if self.note(name) != value:
            with self._db:
                self._db.execute("DELETE FROM notes WHERE name = ?", [name])
                if value is not None:
                    self._db.execute("INSERT INTO notes VALUES (?, ?)", [name, json.dumps(value)])

    def drop_oldest_notes(self, prefix: str) -> None:
        """For notes that a process leaves behind if it is killed."""
        with self._db:
            self._db.execute(
                "DELETE FROM notes WHERE rowid IN "
                "(SELECT rowid FROM notes WHERE name GLOB ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                [f"{prefix}*", KEPT_ROWS],
            )

    def _add_arrivals(self, message_ids: Iterable[str]) -> None:
        rows = [(message_id, time.time()) for message_id in message_ids]
        self._db.executemany("INSERT OR IGNORE INTO arrivals VALUES (?, ?, 1)", rows)
        self._drop_oldest("arrivals")

    def _drop_oldest(self, table: Literal["feed", "arrivals"]) -> None:
        self._db.execute(f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?", [KEPT_ROWS])

    def _settle(self, message_ids: Iterable[str]) -> None:
        rows = [(message_id,) for message_id in message_ids]
        self._db.executemany("UPDATE arrivals SET pending = 0 WHERE message_id = ?", rows)


def _without_content(item: "FeedItem") -> str:
    ids = {name: value for name, value in item.data.items() if name.endswith("_id")}
    return item.model_copy(update={"data": ids}).model_dump_json()
