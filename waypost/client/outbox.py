"""Mail that waits on this machine until the mailbox has it.

An entry is on disk, with copies of its files and its `request_id`, before the first call, and is marked as sent only
after the answer. So a crash at any step leads to a replay, which the server recognises.
"""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from waypost.client.agent import Client
from waypost.client.connection import checked_fields, new_request_id
from waypost.client.errors import LocalError, NotReached
from waypost.client.files import CHUNK_BYTES, DURABLE_SQLITE, Progress, replacing, sha256_of, sync_folder
from waypost.client.profiles import Profile, saved_profiles
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, too_large
from waypost.contract.operations.agent import SEND

if TYPE_CHECKING:
    from waypost.contract.mail import Sent

# Given a file's name, shows its upload.
Watcher = Callable[[str], AbstractContextManager[Progress | None]]

# Whoever was told "queued" may run the same send again just after something else has delivered it.
REMEMBER_SECONDS = 600
# Refusals that say nothing against the message: a new token, or a fresh upload, gets it through.
_PASSING = (Code.UNAUTHENTICATED, Code.UPLOAD_EXPIRED)

_SCHEMA = f"""
{DURABLE_SQLITE}
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL,
    queued_at REAL NOT NULL,
    fields TEXT NOT NULL,
    files TEXT NOT NULL,
    error TEXT
);
CREATE TABLE IF NOT EXISTS delivered (fingerprint TEXT PRIMARY KEY, sent_at REAL NOT NULL, result TEXT NOT NULL);
"""


@dataclass
class QueuedFile:
    filename: str
    sha256: str
    blob_id: str | None = None


@dataclass
class Entry:
    number: int
    fingerprint: str
    queued_at: float
    # The request of message.send, without its files.
    fields: dict[str, Any]
    files: list[QueuedFile]
    # Why it was set aside.
    error: WaypostError | None = None
    result: Sent | None = None

    @property
    def subject(self) -> str:
        if subject := self.fields.get("subject"):
            return subject
        if forward_id := self.fields.get("forward_id"):
            return f"(a forward of {forward_id})"
        return f"(a reply to {self.fields.get('in_reply_to')})"


@dataclass
class Flushed:
    sent: list[Entry] = field(default_factory=list)
    refused: list[Entry] = field(default_factory=list)
    waiting: int = 0
    # What keeps the rest waiting.
    obstacle: NotReached | WaypostError | None = None


class Queued(Exception):
    """The message is saved on this machine, and is not known to be in the mailbox."""

    def __init__(self, entry: Entry, obstacle: NotReached | WaypostError) -> None:
        super().__init__(str(obstacle))
        self.entry = entry


def _unwatched(_: str) -> AbstractContextManager[None]:
    return nullcontext()


class Outbox:
    """One identity's outbox. Any number of processes may use it at once."""

    def __init__(self, profile_or_folder: Profile | Path, watch: Watcher = _unwatched) -> None:
        self._folder = profile_or_folder if isinstance(profile_or_folder, Path) else profile_or_folder.state_dir()
        self._copies = self._folder / "outbox-files"
        self._watch = watch

    def require_writable(self) -> None:
        """Raises OSError. Only trying tells, since a sandbox may refuse what the permissions allow."""
        probe = self._folder / f".probe-{os.getpid()}"
        probe.touch()
        probe.unlink(missing_ok=True)

    def entries(self) -> list[Entry]:
        """Those that wait and those set aside, oldest first."""
        return list(self._entries("true"))

    def has_waiting(self) -> bool:
        return bool(self._run("SELECT 1 FROM entries WHERE error IS NULL LIMIT 1"))

    def count_set_aside(self) -> int:
        return self._run("SELECT count(*) FROM entries WHERE error IS NOT NULL")[0][0]

    def send(
        self, client: Client, files: Sequence[Path] = (), tell: Callable[[Sent], None] | None = None, **fields: Any
    ) -> Sent:
        """Deliver what waits, then this message. Raises `Queued` if it has to wait, or the server's refusal.

        Until `tell` has passed the result on, the same send counts as a retry, even after a crash.
        """
        asked = _asked(client, files, fields)
        with self._turn():
            copies = [self._copy(path) for path in files]
            content = [asked | {"request_id": fields.get("request_id")}, [vars(copy) for copy in copies]]
            fingerprint = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
            if sent := self._delivered(client, fingerprint):
                sent.duplicate = True
            else:
                sent = self._queue_and_flush(client, fingerprint, asked, copies)
            if tell:
                tell(sent)
            self._run("DELETE FROM delivered WHERE fingerprint = ?", fingerprint)
            return sent

    def flush(self, client: Client) -> Flushed:
        """Deliver what waits, in order. An entry that is refused for good is set aside, and blocks no other."""
        with self._turn():
            return self._flush(client)

    def retry(self, number: int) -> None:
        """Put an entry that was set aside back in its place in the queue."""
        with self._turn():
            entry = self._numbered(number)
            # Under the old key the server would repeat its refusal. A new key is safe, since nothing was stored.
            if entry.error and entry.error.code == Code.PRIVACY_BLOCKED:
                entry.fields["request_id"] = new_request_id()
            # The privacy rules remove an upload that they refuse, and a restore from backup may have dropped one.
            if entry.error and entry.error.code in (Code.PRIVACY_BLOCKED, Code.NOT_FOUND):
                entry.files = [replace(file, blob_id=None) for file in entry.files]
            self._run(
                "UPDATE entries SET error = NULL, fields = ?, files = ? WHERE number = ?",
                *(json.dumps(entry.fields), _as_json(entry.files), number),
            )

    def drop(self, number: int) -> Entry:
        with self._turn():
            entry = self._numbered(number)
            self._run("DELETE FROM entries WHERE number = ?", number)
            return entry

    def unclaimed(self) -> dict[str, Outbox]:
        """Other outboxes with waiting mail and no saved profile, as when a WAYPOST_TOKEN has been replaced."""
        claimed = {self._folder, *(profile.state_dir() for profile in saved_profiles())}
        folders = sorted({file.parent for file in self._folder.parent.glob("*/outbox.sqlite")} - claimed)
        return {folder.name: other for folder in folders if (other := Outbox(folder)).has_waiting()}

    def adopt(self, other: Outbox) -> None:
        """Take over another outbox's waiting mail. Each keeps its `request_id`, so the same Actor sends it once."""
        with self._turn(), other._turn():
            for entry in other._entries("error IS NULL"):
                for file in entry.files:
                    self._copy(other._copies / file.sha256)
                self._add(entry.fingerprint, entry.fields, entry.files)
                other._run("DELETE FROM entries WHERE number = ?", entry.number)

    def _queue_and_flush(
        self, client: Client, fingerprint: str, fields: dict[str, Any], files: list[QueuedFile]
    ) -> Sent:
        if self.has_waiting():
            # Behind other mail it may be queued without the server having seen it, so its shape is checked here.
            checked_fields(SEND, fields)
        queued = next(self._entries("fingerprint = ? AND error IS NULL", fingerprint), None)
        entry = queued or self._add(fingerprint, fields, files)
        flushed = self._flush(client)
        if sent := self._delivered(client, fingerprint):
            return sent
        refusal = next((refused.error for refused in flushed.refused if refused.number == entry.number), None)
        if not refusal and isinstance(flushed.obstacle, WaypostError) and not flushed.obstacle.retryable:
            refusal = flushed.obstacle
        if not refusal:
            raise Queued(entry, flushed.obstacle or NotReached())
        # The sender hears of this refusal at once, so there is nothing to keep, unless it was told "queued" before.
        if not queued:
            self._run("DELETE FROM entries WHERE number = ?", entry.number)
        raise refusal

    def _flush(self, client: Client) -> Flushed:
        flushed = Flushed()
        for entry in self._entries("error IS NULL"):
            try:
                entry.result = self._deliver(client, entry)
            except (NotReached, WaypostError) as fault:
                if isinstance(fault, NotReached) or fault.retryable or fault.code in _PASSING:
                    flushed.obstacle = fault
                    break
                entry.error = fault
                self._run("UPDATE entries SET error = ? WHERE number = ?", json.dumps(fault.to_wire()), entry.number)
                flushed.refused.append(entry)
            else:
                with self._database() as database:
                    delivered = entry.fingerprint, time.time(), entry.result.model_dump_json()
                    database.execute("REPLACE INTO delivered VALUES (?, ?, ?)", delivered)
                    database.execute("DELETE FROM entries WHERE number = ?", (entry.number,))
                flushed.sent.append(entry)
        flushed.waiting = self._run("SELECT count(*) FROM entries WHERE error IS NULL")[0][0]
        return flushed

    def _deliver(self, client: Client, entry: Entry) -> Sent:
        for number, file in enumerate(entry.files):
            if file.blob_id:
                continue
            if not (copy := self._copies / file.sha256).exists():
                raise WaypostError(Code.NOT_FOUND, f"The outbox's copy of {file.filename} is gone. Send it again.")
            _upload(client, copy, file, entry.fields["request_id"], number, self._watch)
            # Saved before the send, because a replay must name the same Blobs.
            self._run("UPDATE entries SET files = ? WHERE number = ?", _as_json(entry.files), entry.number)
        return _send(client, entry.fields, entry.files)

    def _add(self, fingerprint: str, fields: dict[str, Any], files: list[QueuedFile]) -> Entry:
        self._run(
            "INSERT INTO entries (fingerprint, queued_at, fields, files) VALUES (?, ?, ?, ?)",
            *(fingerprint, time.time(), json.dumps(fields), _as_json(files)),
        )
        return next(self._entries("fingerprint = ? AND error IS NULL", fingerprint))

    def _copy(self, path: Path) -> QueuedFile:
        """Keep the bytes as they are now, under their digest."""
        oversize = too_large(str(path), limits.MAX_BLOB_BYTES, "bytes")
        if path.stat().st_size > limits.MAX_BLOB_BYTES:
            raise oversize
        self._copies.mkdir(0o700, exist_ok=True)
        digest, draft = hashlib.sha256(), self._copies / "new"
        with path.open("rb") as source, replacing(draft, 0o600) as copy:
            while chunk := source.read(CHUNK_BYTES):
                digest.update(chunk)
                copy.write(chunk)
                # A pipe has no size to check beforehand.
                if copy.tell() > limits.MAX_BLOB_BYTES:
                    raise oversize
        draft.replace(self._copies / digest.hexdigest())
        sync_folder(self._copies)
        return QueuedFile(_filename(path), digest.hexdigest())

    def _delivered(self, client: Client, fingerprint: str) -> Sent | None:
        rows = self._run("SELECT result FROM delivered WHERE fingerprint = ?", fingerprint)
        return client.result_of(SEND, json.loads(rows[0][0])) if rows else None

    def _numbered(self, number: int) -> Entry:
        if not (entry := next(self._entries("number = ?", number), None)):
            raise LocalError(f"The outbox has no entry {number}. `waypost outbox` lists them.")
        return entry

    def _entries(self, condition: str, *values: Any) -> Iterator[Entry]:
        """Read one at a time, so that a long queue takes little memory."""
        number = 0
        query = f"SELECT * FROM entries WHERE number > ? AND {condition} ORDER BY number LIMIT 1"
        while rows := self._run(query, number, *values):
            number, fingerprint, queued_at, fields, files, error = rows[0]
            copies = [QueuedFile(**file) for file in json.loads(files)]
            refusal = WaypostError.from_wire(json.loads(error)) if error else None
            yield Entry(number, fingerprint, queued_at, json.loads(fields), copies, refusal)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One process changes the outbox at a time, which keeps the order."""
        with FileLock(self._folder / "outbox.lock"):
            self._run("DELETE FROM delivered WHERE sent_at < ?", time.time() - REMEMBER_SECONDS)
            try:
                yield
            finally:
                self._sweep_copies()

    def _sweep_copies(self) -> None:
        needed = {file["sha256"] for (files,) in self._run("SELECT files FROM entries") for file in json.loads(files)}
        for copy in self._copies.glob("*"):
            if copy.name not in needed:
                copy.unlink()

    def _run(self, statement: str, *values: Any) -> list[Any]:
        with self._database() as database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._folder / "outbox.sqlite", timeout=30)) as database:
            database.executescript(_SCHEMA)
            with database:
                yield database


def send_directly(client: Client, paths: Sequence[Path], watch: Watcher, **fields: Any) -> Sent:
    """Send with nothing written on this machine, and so with nothing queued if that fails."""
    asked = _asked(client, paths, fields)
    for path in paths:
        if not stat.S_ISREG(path.stat().st_mode):
            raise LocalError(f"{path} is not a regular file, and there is no outbox to copy it to.")
    files = [QueuedFile(_filename(path), sha256_of(path)) for path in paths]
    for number, (path, file) in enumerate(zip(paths, files, strict=True)):
        _upload(client, path, file, asked["request_id"], number, watch)
    return _send(client, asked, files)


def _asked(client: Client, files: Sequence[Path], fields: dict[str, Any]) -> dict[str, Any]:
    if len(files) > limits.MAX_MESSAGE_ATTACHMENTS:
        raise too_large("The number of attachments", limits.MAX_MESSAGE_ATTACHMENTS, "files")
    # No file is copied or uploaded for a message that the server would then refuse.
    return checked_fields(SEND, fields) if files else client.fields_for(SEND, fields)


def _filename(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="replace")


def _upload(client: Client, path: Path, file: QueuedFile, request_id: str, number: int, watch: Watcher) -> None:
    # A command that is run again with its own `request_id` has no entry left, and must name the same Blobs too.
    key = hashlib.sha256(json.dumps([request_id, number, file.filename, file.sha256]).encode()).hexdigest()
    with watch(file.filename) as progress:
        file.blob_id = client.upload(path, filename=file.filename, progress=progress, request_id=key).blob_id


def _send(client: Client, fields: dict[str, Any], files: list[QueuedFile]) -> Sent:
    blob_ids = [*fields.get("attachment_ids", ()), *(file.blob_id for file in files)]
    return client.call(SEND, **fields | {"attachment_ids": blob_ids or None})


def _as_json(files: list[QueuedFile]) -> str:
    return json.dumps([vars(file) for file in files])
