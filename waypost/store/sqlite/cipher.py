"""An encrypted SQLite file. The driver encrypts and authenticates each page, in the log too.

The file begins with 16 plain bytes, which are the cipher's salt. A raw key needs none, so they hold the key's id: a
wrong key is then known without opening the database, which would touch its log.
"""

from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import apsw

from waypost.durable_files import sync
from waypost.store.encryption.keys import KEY_ID_BYTES, Key
from waypost.store.sqlite import spare_room

# With a processor's AES instructions, a page costs about a quarter of what it does with the default, ChaCha20.
_CIPHER = {"cipher": "aegis", "algorithm": "aegis-256"}
_MAGIC = b"Waypost\0"


def _options(key: Key) -> dict[str, str]:
    return _CIPHER | {"key": f"raw:{key.for_sqlite.hex()}{_MAGIC.hex()}{key.id}"}


def unlock(connection: apsw.Connection, key: Key | None) -> None:
    """Before anything else is done on the connection."""
    if key:
        for name, value in _options(key).items():
            connection.pragma(name, value)


def has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def key_id_of(path: Path) -> str | None:
    """None if it is not encrypted."""
    # Read through SQLite, since closing a file of our own would release this process's locks on the database.
    file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        start = file.xRead(len(_MAGIC) + KEY_ID_BYTES, 0)
    finally:
        file.xClose()
    return start.removeprefix(_MAGIC).hex() if start.startswith(_MAGIC) else None


def rewrite(path: Path, old: Key | None, new: Key) -> None:
    """Replace the database with a copy under the new key, at once or not at all."""
    draft = path.with_name(f"{path.name}.encrypting")
    flags = apsw.SQLITE_OPEN_URI | apsw.SQLITE_OPEN_READWRITE
    with closing(apsw.Connection(str(path), flags=flags)) as connection:
        unlock(connection, old)
        # The old log must be gone before the new file has this name. This fails if another program has it open, and
        # keeps others out from then on.
        connection.execute(
            "PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_mode = DELETE;"
            "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"
        ).fetchall()
        try:
            draft.with_name(f"{draft.name}-journal").unlink(missing_ok=True)
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            target = f"{draft.as_uri()}?{urlencode(_options(new))}"
            connection.execute("VACUUM INTO ?", (target,))
            spare_room.clear(draft, partial(unlock, key=new))
            sync(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    sync(path.parent)
