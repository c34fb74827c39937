"""A bound on the large request bodies in hand, so that many clients can't exhaust the memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from waypost.api.envelope import Headers, content_length
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError

_MAX_BYTES_IN_HAND = 16 * limits.MAX_JSON_BYTES
_SMALL_BYTES = 16 << 10
_NO_ROOM_NEEDED = nullcontext()


class LargeRequests:
    def __init__(self) -> None:
        self._bytes_in_hand = 0

    def room_for(self, headers: Headers) -> AbstractContextManager[None]:
        size = content_length(headers) or 0
        return self._holding(size) if _SMALL_BYTES < size <= limits.MAX_JSON_BYTES else _NO_ROOM_NEEDED

    @contextmanager
    def _holding(self, size: int) -> Iterator[None]:
        if self._bytes_in_hand + size > _MAX_BYTES_IN_HAND:
            raise WaypostError(Code.STORAGE_UNAVAILABLE, "The server has too many large requests in hand. Try again.")
        self._bytes_in_hand += size
        try:
            yield
        finally:
            self._bytes_in_hand -= size


LARGE_REQUESTS = LargeRequests()
