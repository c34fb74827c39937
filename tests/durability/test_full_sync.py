"""What is asked of macOS, whose `fsync` does not flush the drive. Its F_FULLFSYNC is played here, and not tried."""

import errno
import fcntl
import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from waypost.client.files import replacing
from waypost.client.listener.store import Store
from waypost.client.outbox import Outbox
from waypost.data_folder import DataFolder
from waypost.durable_files import replace_file
from waypost.store.sqlite.engine import SqliteEngine

F_FULLFSYNC = 51


@pytest.fixture
def mac(monkeypatch):
    seen, real = SimpleNamespace(flushed=[], only_synced=[], fault=None), fcntl.fcntl

    def control(descriptor, command, *rest):
        if command != F_FULLFSYNC:
            return real(descriptor, command, *rest)
        if seen.fault:
            raise OSError(seen.fault, os.strerror(seen.fault))
        seen.flushed.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: seen.only_synced.append(os.fstat(descriptor).st_ino))
    return seen


def as_the_client(path, content):
    with replacing(path) as file:
        file.write(content)


@pytest.mark.parametrize("write", [as_the_client, replace_file])
def test_a_file_and_its_folder_are_flushed_and_only_a_drive_that_cannot_gets_less(mac, tmp_path, write):
    path = tmp_path / "file"
    write(path, b"first")
    assert (mac.flushed, mac.only_synced) == ([path.stat().st_ino, tmp_path.stat().st_ino], [])
    mac.fault = errno.ENOTSUP
    write(path, b"second")
    assert mac.only_synced == [path.stat().st_ino, tmp_path.stat().st_ino]
    mac.fault = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        write(path, b"third")
    assert path.read_bytes() == b"second"


def test_every_database_asks_for_a_full_sync(tmp_path, monkeypatch):
    settings = []

    class Watched(sqlite3.Connection):
        def close(self):
            settings.append(self.execute("PRAGMA fullfsync").fetchone())
            super().close()

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: connect(*given, **options, factory=Watched))
    Outbox(tmp_path).has_waiting()
    with Store(tmp_path), closing(SqliteEngine(DataFolder(tmp_path), exclusive=False).connect()) as server:
        settings.append(server.execute("PRAGMA fullfsync").fetchone())
    assert settings == [(1,)] * 3
