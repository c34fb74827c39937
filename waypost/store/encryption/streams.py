"""Tink's streams, made to behave like other files: a fault is an OSError, and the file beneath stays open."""

import io
from collections.abc import Callable
from typing import IO, Any


class Undecryptable(OSError):
    """The bytes were changed, or were not encrypted with this key."""


class _Beneath(io.RawIOBase):
    """Tink closes the file that it is given, and hides that file's faults, such as a full disk, inside its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.fault: OSError | None = None

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._call(self._file.read, size)

    def write(self, content: Any) -> int:
        return self._call(self._file.write, content)

    def _call(self, method: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return method(argument)
        except OSError as fault:
            self.fault = fault
            raise


class TinkStream:
    def __init__(self, open_stream: Callable[..., IO[bytes]], file: IO[bytes], context: str) -> None:
        self._beneath, self._context = _Beneath(file), context
        self._stream = self._call(open_stream, self._beneath, context.encode())

    def read(self, size: int = -1) -> bytes:
        return self._call(self._stream.read, size)

    def write(self, content: bytes) -> int:
        return self._call(self._stream.write, content)

    def __enter__(self) -> "TinkStream":
        return self

    def __exit__(self, *_: object) -> None:
        self._call(self._stream.close)

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        from tink import TinkError

        try:
            return method(*arguments)
        except TinkError:
            raise self._beneath.fault or Undecryptable(f"Can't decrypt {self._context}: it is damaged") from None
