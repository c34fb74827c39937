"""Run inside a namespace, with a listening socket from outside: passes each connection to the same port in here."""

import asyncio
import socket
import sys
from contextlib import suppress


async def pass_on(reader, writer):
    with suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
    writer.close()


async def main(listener):
    async def serve(reader, writer):
        try:
            inner_reader, inner_writer = await asyncio.open_connection(*listener.getsockname())
        except OSError:
            return writer.close()
        await asyncio.gather(pass_on(reader, inner_writer), pass_on(inner_reader, writer))

    async with await asyncio.start_server(serve, sock=listener):
        # Until the test closes the pipe.
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(socket.socket(fileno=int(sys.argv[1]))))
