"""A bare keep-alive HTTP client. The load comes from the server's own machine, so it must cost next to nothing."""

import asyncio
import re
from typing import Any

from pydantic_core import from_json, to_json

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Connection:
    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self._port = port
        fields = {"Host": f"127.0.0.1:{port}", "Content-Type": "application/json", **headers}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self._stream: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def exchange(self, method: str, path: str, body: Any = None) -> tuple[int, bytes]:
        await self.write(method, path, b"" if body is None else body if isinstance(body, bytes) else to_json(body))
        return await self.answer()

    async def write(self, method: str, path: str, content: bytes, framing: str | None = None) -> None:
        """`framing` is a header to send in place of the content's true length."""
        if self._stream is None or self._stream[0].at_eof():
            self._stream = await asyncio.open_connection("127.0.0.1", self._port)
        framing = framing or f"Content-Length: {len(content)}"
        self._stream[1].write(f"{method} {path} HTTP/1.1\r\n{self._headers}{framing}\r\n\r\n".encode() + content)

    async def answer(self) -> tuple[int, bytes]:
        assert self._stream
        reader = self._stream[0]
        head = await reader.readuntil(b"\r\n\r\n")
        length = _LENGTH.search(head)
        assert length, f"An answer came without a length: {head!r}"
        return int(head[9:12]), await reader.readexactly(int(length[1]))

    async def checked(self, method: str, path: str, body: Any = None) -> bytes:
        """A refusal is never counted as work done."""
        status, answer = await self.exchange(method, path, body)
        assert status < 300 and b'"isError":true' not in answer, f"{method} {path}: {status} {answer[:300]!r}"
        return answer

    async def data(self, method: str, path: str, body: Any = None) -> Any:
        return from_json(await self.checked(method, path, body))["data"]

    def close(self) -> None:
        if self._stream:
            self._stream[1].close()
