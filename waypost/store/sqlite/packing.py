"""Columns that SQLite stores in fewer bytes than their text, and that Python and queries still see as that text.

SQLite lets one column hold values of several types. So a value that would not come back exactly stays text, and any
stored value says by itself how to unpack it. These forms are on users' disks: add to them, but never change one.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, ClassVar

import apsw
from isal import isal_zlib
from sqlalchemy import Dialect
from sqlalchemy.types import UserDefinedType

Stored = str | bytes | int | None

# A packed id is the place of its prefix in this list, and then its hex digits as bytes. It sorts as its text does.
_PREFIXES = ("", "spc_", "act_", "tok_", "sub_", "msg_", "~sub_")
_TAGS = {prefix: bytes([place]) for place, prefix in enumerate(_PREFIXES)}
# The first byte of a zlib stream.
_ZLIB = 0x78
# A shorter text gains little, and a longer one would hold up the writer. Two bytes after the stream give its length.
_COMPRESSED_BYTES = range(256, 1 << 16)
_EPOCH, _MILLISECOND = datetime(1970, 1, 1), timedelta(milliseconds=1)


# Most rows name a Space, an Actor or a token that the rows just before them named.
@lru_cache(maxsize=1024)
def packed_id(text: str | None) -> Stored:
    if not text:
        return text
    split = text.find("_") + 1
    tag, digits = _TAGS.get(text[:split]), text[split:]
    try:
        raw = bytes.fromhex(digits)
    except ValueError:
        return text
    return tag + raw if tag and raw.hex() == digits else text


# All the rows of a transaction have the same time.
@lru_cache(maxsize=16)
def packed_time(text: str | None) -> Stored:
    if not text:
        return text
    try:
        milliseconds = (datetime.fromisoformat(text[:-1]) - _EPOCH) // _MILLISECOND
    except (ValueError, TypeError):
        return text
    return milliseconds if _time(milliseconds) == text else text


def packed_text(text: str | None) -> Stored:
    raw = text.encode() if text else b""
    if len(raw) not in _COMPRESSED_BYTES:
        return text
    # ISA-L writes zlib's format in a third of zlib's time.
    packed = isal_zlib.compress(raw) + len(raw).to_bytes(2)
    return packed if len(packed) < len(raw) else text


def unpacked(stored: Stored) -> str | None:
    if isinstance(stored, int):
        return _time(stored)
    if not isinstance(stored, bytes):
        return stored
    try:
        if stored[0] != _ZLIB:
            return _PREFIXES[stored[0]] + stored[1:].hex()
        return isal_zlib.decompress(stored[:-2]).decode()
    # ISA-L's stubs declare its error as an instance, where it is a class.
    except (IndexError, isal_zlib.error):  # pyright: ignore[reportGeneralTypeIssues]
        raise apsw.CorruptError("a packed value is damaged") from None


def salvaged(compressed: bytes) -> str | None:
    """A body's text if its stream is whole, whatever has become of the length after it."""
    with suppress(apsw.CorruptError):
        return unpacked(compressed) if compressed.startswith(bytes([_ZLIB])) else None


def unpacked_length(compressed: bytes) -> int:
    return int.from_bytes(compressed[-2:])


def _time(milliseconds: int) -> str:
    return (_EPOCH + milliseconds * _MILLISECOND).isoformat(timespec="milliseconds") + "Z"


def add_functions(connection: apsw.Connection) -> None:
    """For queries only. No table or index may use one, or other programs could no longer read the database."""
    for function in (packed_id, packed_time, packed_text, unpacked, unpacked_length):
        connection.create_scalar_function(function.__name__, function, 1, deterministic=True)  # pyright: ignore[reportArgumentType]


class Packed(UserDefinedType[str]):
    # With BLOB in a column's declared type, SQLite stores each value as it is given.
    declared_as: ClassVar[str]
    pack: Callable[[str | None], Stored]

    def get_col_spec(self, **_: Any) -> str:
        return self.declared_as

    def bind_processor(self, dialect: Dialect) -> Callable[..., Any]:
        return self.pack

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[..., Any]:
        return unpacked


class PackedId(Packed):
    """An id, a digest or a retry key. It alone is compared without unpacking, so it alone may be indexed."""

    cache_ok = True
    declared_as = "ID_BLOB"
    pack = staticmethod(packed_id)


class PackedTime(Packed):
    cache_ok = True
    declared_as = "TIME_BLOB"
    pack = staticmethod(packed_time)


class PackedText(Packed):
    cache_ok = True
    declared_as = "ZLIB_BLOB"
    pack = staticmethod(packed_text)


BY_DECLARATION = {kind.declared_as: kind for kind in (PackedId, PackedTime, PackedText)}
