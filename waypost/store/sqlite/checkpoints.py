"""Copying the write-ahead log into the database, which is the only way that a page gets there.

Each copy is followed by zeroing those pages' spare room, before the log is used again. So the database never keeps a
stray copy of a row, and erasing one takes no more than emptying the log.

A fault or a kill between the two steps leaves an empty file that names the log. If that log has been written over by
the next copy, nobody knows which pages it had, and all are cleared.
"""

import logging
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import apsw

from waypost.store.sqlite import spare_room

log = logging.getLogger(__name__)

_FRAMES_BETWEEN = 8000
# Each try opens a connection, which is too slow for every commit while a backup holds the log.
_FRAMES_BETWEEN_TRIES = 200
_FRAMES_IN_A_READ = 256
_LOG_HEADER, _FRAME_HEADER_BYTES = struct.Struct(">8xI20x"), 24
# These bytes of the header change each time the log starts over.
_SALT = slice(16, 24)
_READERS_PATIENCE_MILLISECONDS = 30


class Checkpoints:
    def __init__(self, database: Path, connect: Callable[[], apsw.Connection], unlock: spare_room.Unlock) -> None:
        self._database, self.log = database, database.with_name(f"{database.name}-wal")
        self._connect, self._unlock = connect, unlock
        self._note_prefix = f"{database.name}-clearing-"
        # How far the last copy got, if a reader stopped it.
        self._held_at: int | None = None
        self._tried_at_frame = 0
        self._one_at_a_time = threading.Lock()

    def after_commit(self, connection: apsw.Connection, schema: str, frames: int) -> int:
        """SQLite's hook. The commit stands whatever happens here, and a later one tries again."""
        if schema != "main":
            return apsw.SQLITE_OK
        if frames < _FRAMES_BETWEEN:
            self._tried_at_frame = 0
        elif abs(frames - self._tried_at_frame) >= _FRAMES_BETWEEN_TRIES:
            self._tried_at_frame = frames
            try:
                self._copy(connection)
            except (apsw.Error, OSError) as fault:
                log.warning("The write-ahead log could not be copied into the database: %s", fault)
        return apsw.SQLITE_OK

    def empty_log(self) -> bool:
        """False if a reader needs the log. The caller keeps the server's writer away meanwhile."""
        with closing(self._connect()) as connection:
            earlier, give_up_at = self._held_at, time.monotonic() + _READERS_PATIENCE_MILLISECONDS / 1000
            while not self._copy(connection):
                # A reader that also stopped the last try is a long one, for which no writer should wait.
                if self._held_at == earlier or time.monotonic() > give_up_at:
                    return False
                time.sleep(0.002)
            connection.set_busy_timeout(_READERS_PATIENCE_MILLISECONDS)
            [(is_held, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return not is_held

    def _copy(self, connection: apsw.Connection) -> bool:
        """Whether all of the log was copied, and its pages cleared."""
        with self._one_at_a_time, suppress(apsw.BusyError), closing(self._connect()) as guard:
            # Once all is copied, the next write starts the log over. So take the write lock first: the log must hold
            # each page until it is cleared, since only that copy could mend a page that a power cut tears.
            guard.execute("BEGIN IMMEDIATE")
            note = self._database.with_name(self._note_prefix + self._salt_of_log())
            note.touch(mode=0o600)
            frames, copied = connection.wal_checkpoint("main")
            self._held_at = copied if copied < frames else None
            if copied < frames:
                # The log is not used again until the rest is copied too.
                return False
            notes = list(note.parent.glob(f"{self._note_prefix}*"))
            if notes != [note]:
                log.warning("Clearing the database's unused room was cut short earlier, so all of it is cleared now.")
                spare_room.clear(self._database, self._unlock)
            elif pages := set(self._pages_in_log(frames)):
                spare_room.clear(self._database, self._unlock, pages)
            for each in notes:
                each.unlink()
            return True
        return False

    def _salt_of_log(self) -> str:
        with self.log.open("rb") as file:
            return file.read(_LOG_HEADER.size)[_SALT].hex()

    def _pages_in_log(self, frames: int) -> Iterator[int]:
        if frames <= 0:
            return
        with self.log.open("rb") as file:
            [page_bytes] = _LOG_HEADER.unpack(file.read(_LOG_HEADER.size))
            # A frame begins with its page's number.
            frame = struct.Struct(f">I{_FRAME_HEADER_BYTES - 4 + page_bytes}x")
            for done in range(0, frames, _FRAMES_IN_A_READ):
                some = file.read(min(_FRAMES_IN_A_READ, frames - done) * frame.size)
                yield from (number for (number,) in frame.iter_unpack(some))
