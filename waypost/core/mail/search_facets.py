"""The words that stand in the search index for a message's sender, recipients, thread, kind and metadata."""

from functools import partial
from typing import Any, NamedTuple

from waypost.core.runtime import canonical
from waypost.core.runtime.staging import staged
from waypost.store.search_text import Normalized, facet, normalize
from waypost.store.sql.transaction import Transaction

# Up to these sizes, any text or metadata is turned into words in a few milliseconds.
_QUICK_TEXT_CHARACTERS = 2048
_QUICK_METADATA_CHARACTERS = 2048

sender = partial(facet, "s")
recipient = partial(facet, "r")
thread = partial(facet, "t")
kind = partial(facet, "k")


def metadata(fields: dict[str, Any] | None) -> list[str]:
    """One for each top-level field with its value."""
    return [facet("m", canonical.digest(field)[:20]) for field in map(list, fields.items())] if fields else []


class SlowWords(NamedTuple):
    text: Normalized
    metadata: list[str]


def stage_if_slow(tx: Transaction, text: str, fields: dict[str, Any] | None) -> SlowWords | None:
    """A large message's words are made in a worker thread, so that other writes need not wait for them."""
    as_json = canonical.to_json(fields) if fields else ""
    if len(as_json) <= _QUICK_METADATA_CHARACTERS and (len(text) <= _QUICK_TEXT_CHARACTERS or text.isascii()):
        return None
    return staged(tx, ("words", text, as_json), lambda _: SlowWords(Normalized(normalize(text)), metadata(fields)))
