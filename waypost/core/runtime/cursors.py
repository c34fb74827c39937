"""Signed cursors, each bound to a caller, an operation and its filters."""

import base64
import binascii
import hashlib
import hmac
from collections.abc import Callable
from typing import Any, TypeVar

from waypost.contract.errors import Code, WaypostError
from waypost.contract.fields import Paged
from waypost.core.identity.callers import Caller
from waypost.core.runtime import server_values
from waypost.core.runtime.canonical import from_json, to_json
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.server import ServerValue

Row = TypeVar("Row")
_SIGNATURE_BYTES = 16
_NOT_FILTERS = {"cursor", "limit", "wait_seconds", "consumer_id", "include_text", "revision"}


def scope_changed() -> WaypostError:
    return WaypostError(
        Code.CURSOR_SCOPE_CHANGED, "`cursor` belongs to another caller, list or filter. Start again without it."
    )


class Cursors:
    """The cursors of one list as one caller sees it."""

    def __init__(self, tx: Transaction, caller: Caller, scope: str) -> None:
        self._tx = tx
        self._scope = hashlib.sha256(f"{caller.cursor_identity} {scope}".encode()).hexdigest()[:16]

    def make(self, place: Any) -> str:
        payload = to_json([server_values.get(self._tx, server_values.CURSOR_EPOCH), self._scope, place]).encode()
        return _encode(self._sign(payload) + payload)

    def place_of(self, cursor: str) -> Any:
        try:
            signed = base64.urlsafe_b64decode(cursor + "==")
        except (binascii.Error, ValueError):
            signed = b""
        signature, payload = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
        if _encode(signed) != cursor or not hmac.compare_digest(signature, self._sign(payload)):
            raise WaypostError(Code.INVALID_CURSOR, "`cursor` is damaged. Pass `next_cursor` unchanged, or none.")
        epoch, scope, place = from_json(payload.decode())
        if epoch != server_values.get(self._tx, server_values.CURSOR_EPOCH):
            raise WaypostError(
                Code.CURSOR_EXPIRED,
                "`cursor` is from before the mailbox was restored. Start again; for the feed, from your checkpoint.",
            )
        if scope != self._scope:
            raise scope_changed()
        return place

    def _sign(self, payload: bytes) -> bytes:
        key = self._tx.one(ServerValue, name=server_values.CURSOR_KEY).value
        return hmac.digest(key.encode(), payload, "sha256")[:_SIGNATURE_BYTES]


def _encode(signed: bytes) -> str:
    return base64.urlsafe_b64encode(signed).decode().rstrip("=")


class Pager:
    """One page of a list. Fetch `size` rows past `place`: the extra one shows whether more follow."""

    def __init__(self, tx: Transaction, caller: Caller, request: Paged) -> None:
        filters = request.model_dump_json(exclude=_NOT_FILTERS)
        self._cursors = Cursors(tx, caller, f"{type(request).__name__} {filters}")
        self._limit = request.limit
        self.size = request.limit + 1
        self.place: Any = None if request.cursor is None else self._cursors.place_of(request.cursor)
        self.next_cursor: str | None = None

    def take(self, rows: list[Row], place_of: Callable[[Row], Any], limit: int | None = None) -> list[Row]:
        limit = limit or self._limit
        if len(rows) > limit:
            self.continue_at(place_of(rows[limit - 1]))
        return rows[:limit]

    def continue_at(self, place: Any) -> None:
        self.next_cursor = self._cursors.make(place)

    @property
    def ending(self) -> dict[str, Any]:
        return {"next_cursor": self.next_cursor, "has_more": self.next_cursor is not None}
