"""The words that stand in the search index for a message's sender, recipients and so on, or for a note's Collection."""

from functools import partial
from typing import Any
from zlib import crc32

from waypost.core.runtime import canonical
from waypost.store.search.words import facet

sender = partial(facet, "s")
recipient = partial(facet, "r")
kind = partial(facet, "k")
collection = partial(facet, "c")
ATTACHMENT = facet("f", "")


def thread(thread_id: str) -> str:
    """Nearly every message has a thread of its own, so this is kept short. The tables tell apart any that share it."""
    return facet("t", f"{crc32(thread_id.encode()) >> 12:x}")


def metadata(fields: dict[str, Any] | None) -> list[str]:
    """One for each top-level field with its value."""
    return [facet("m", canonical.digest(field)[:16]) for field in map(list, fields.items())] if fields else []
