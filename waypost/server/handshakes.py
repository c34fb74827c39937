"""Accepting TLS connections. The event loop's own server would put no limit on those that never finish a handshake."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sized
from contextlib import suppress

from waypost.contract import limits
from waypost.server.connections import MOST_UNFINISHED, most_connections

# This many may be under way even on a full server, where each that finishes takes a silent connection's place.
_ALWAYS_ALLOWED = 64
_SECONDS_AFTER_A_FAULT = 0.05


class Handshakes:
    def __init__(self, connections: Sized) -> None:
        """`connections` are those of all listeners that are past their handshake."""
        self._connections = connections
        # The oldest come first.
        self._under_way: dict[asyncio.Task[None], None] = {}

    async def accept(
        self, listener: socket.socket, tls: ssl.SSLContext, new_connection: Callable[[], asyncio.Protocol]
    ) -> None:
        """Until it is cancelled."""
        listener.setblocking(False)
        try:
            while True:
                try:
                    accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError:
                    # The caller has gone already, or the system has no file to spare for now.
                    await asyncio.sleep(_SECONDS_AFTER_A_FAULT)
                    continue
                self._make_room()
                handshake = asyncio.create_task(_shake_hands(accepted, tls, new_connection))
                self._under_way[handshake] = None
                handshake.add_done_callback(lambda done: self._under_way.pop(done, None))
        finally:
            for handshake in self._under_way:
                handshake.cancel()

    def _make_room(self) -> None:
        room = min(MOST_UNFINISHED, most_connections() - len(self._connections))
        if len(self._under_way) >= max(room, _ALWAYS_ALLOWED):
            oldest = next(iter(self._under_way))
            del self._under_way[oldest]
            oldest.cancel()


async def _shake_hands(
    accepted: socket.socket, tls: ssl.SSLContext, new_connection: Callable[[], asyncio.Protocol]
) -> None:
    with suppress(OSError):
        await asyncio.get_running_loop().connect_accepted_socket(
            new_connection, accepted, ssl=tls, ssl_handshake_timeout=limits.MAX_SILENT_SECONDS
        )
