"""The address that a tab shows, and its parts."""

from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import reflex as rx
from reflex.event import EventSpec

from waypost.state.preferences import Preferences
from waypost.state.presenter import address


class Routing(Preferences, mixin=True):
    # The route and the full address whose data the tab holds.
    route: rx.Field[str] = rx.field("")
    loaded: rx.Field[str] = rx.field("")

    _address: str = ""

    @property
    def _path(self) -> str:
        return urlsplit(self._address).path.rstrip("/") or "/"

    @property
    def _path_id(self) -> str:
        return unquote(self._path.rpartition("/")[2])

    @property
    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self._address).query))

    def _here(self, **changes: Any) -> str:
        """This page's address, on its first page, with some of its query changed. None removes a name."""
        return address(self._path, self._query | {"cursor": None} | changes)

    @rx.event
    def search(self, form: dict[str, Any]) -> EventSpec:
        return rx.redirect(self._here(q=form["q"].strip(), m=None))
