"""The words that stand in the search index for a message's sender, recipients, thread, kind and metadata."""

from functools import partial
from typing import Any

from waypost.core.runtime import canonical
from waypost.store.search_text import facet

sender = partial(facet, "s")
recipient = partial(facet, "r")
thread = partial(facet, "t")
kind = partial(facet, "k")


def metadata(fields: dict[str, Any] | None) -> list[str]:
    """One for each top-level field with its value."""
    return [facet("m", canonical.digest(field)[:20]) for field in map(list, fields.items())] if fields else []
