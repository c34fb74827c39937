"""A tab's websocket without a browser, for sending what no page would."""

import json
import uuid

from websockets.sync.client import connect

from tests.support.people import cookie_from, request

HYDRATE = "reflex___state____state.hydrate_and_load"


def cookie_of(server):
    return cookie_from(request("POST", f"{server.url}/admin/session", json={"admin_secret": server.secret}))


class Tab:
    def __init__(self, server, cookie=None, *, token=None, origin="own", headers=None):
        self.token = token or str(uuid.uuid4())
        self.heard = ""
        self._connection = connect(
            f"ws{server.url.removeprefix('http')}/_event/?token={self.token}&EIO=4&transport=websocket",
            origin=server.url if origin == "own" else origin,
            additional_headers=({"cookie": f"waypost_admin={cookie}"} if cookie else {}) | (headers or {}),
            open_timeout=60,
            max_size=None,
            proxy=None,
        )

    def __enter__(self):
        self._socket = self._connection.__enter__()
        self.hear("pingInterval")
        self._socket.send("40/_event,")
        self.hear("40/_event")
        return self

    def __exit__(self, *fault):
        self._connection.__exit__(*fault)

    def send(self, name, /, path="/", *, router=None, **payload):
        router_data = {"pathname": path.partition("?")[0], "asPath": path} | (router or {})
        event = {"name": name, "payload": payload, "router_data": router_data}
        self._socket.send(f"42/_event,{json.dumps(['event', event])}")

    def hear(self, text):
        """The next frame that holds `text`."""
        while True:
            frame = self._socket.recv(timeout=60)
            self.heard += frame
            if frame == "2":
                self._socket.send("3")
            elif text in frame:
                return frame
