"""A TCP relay between a browser and a server, with which a test makes the line slow, one-way or dead.

with Relay() as relay:
    relay.lead_to(start_site(extra_origins=relay.url))
    page = open_browser(site, base_url=relay.url)
"""

import asyncio
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

# What Chromium logs when a line fails, for `faults.allow`.
LINE_FAULTS = "WebSocket connection|net::ERR_"


class Relay:
    def __init__(self):
        # Seconds added each way on the dashboard's socket. Other requests are not slowed.
        self.lag = 0
        # The server gets what the browser says on its socket, but nothing comes back, until the next cut.
        self.loses_answers = False
        # An upload gets no further than the relay, until the next cut.
        self.stalls_uploads = False
        self.stalled_uploads = 0
        self._is_down = False
        self._writers = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        self._listener = self._run(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._run(self._end())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def lead_to(self, server):
        self._port = urlsplit(server.url).port

    def cut(self):
        """Break every connection, and lose what is on its way. The browser connects again by itself."""
        self._run(self._cut())

    def down(self):
        self._is_down = True
        self.cut()

    def up(self):
        self._is_down = False

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _cut(self):
        for writer in self._writers:
            writer.transport.abort()
        self.loses_answers = self.stalls_uploads = False

    async def _end(self):
        self._listener.close()
        await self._cut()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, from_browser, to_browser):
        writers = {to_browser}
        self._writers |= writers
        try:
            with suppress(OSError, asyncio.CancelledError):
                first = await from_browser.read(1 << 16)
                if not self._is_down:
                    from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
                    writers.add(to_server)
                    self._writers |= writers
                    is_socket = first.startswith(b"GET /_event")
                    await asyncio.gather(
                        self._carry(self._requests(first, from_browser), to_server, is_socket),
                        self._carry(self._answers(from_server, is_socket), to_browser, is_socket),
                    )
        finally:
            self._writers -= writers
            for writer in writers:
                writer.close()

    async def _requests(self, chunk, reader):
        is_stalled = False
        while chunk:
            if self.stalls_uploads and chunk.startswith(b"POST /_upload"):
                is_stalled = True
                self.stalled_uploads += 1
            if not is_stalled:
                yield chunk
            chunk = await reader.read(1 << 16)

    async def _answers(self, reader, is_socket):
        while chunk := await reader.read(1 << 16):
            if not (is_socket and self.loses_answers):
                yield chunk

    async def _carry(self, chunks, writer, is_socket):
        """Each chunk is late by the lag, however many are on their way."""
        on_the_way = asyncio.Queue()

        async def take():
            with suppress(OSError):
                async for chunk in chunks:
                    on_the_way.put_nowait((time.monotonic() + self.lag * is_socket, chunk))
            on_the_way.put_nowait(None)

        taking = asyncio.create_task(take())
        while (next_one := await on_the_way.get()) and not writer.is_closing():
            due, chunk = next_one
            await asyncio.sleep(due - time.monotonic())
            writer.write(chunk)
        taking.cancel()
        writer.close()
