"""`memory_read` with a query: a few paths, each with the passage that matched."""

from typing import Any

from waypost.api.mcp import brief
from waypost.api.mcp.calls import Call
from waypost.api.mcp.tools import Json
from waypost.contract.errors import invalid
from waypost.contract.operations import agent

# With their passages, these are about 2 KB in any script.
_DEFAULT_LIMIT = 5
# A model may add these out of habit. The passage stands in for the text.
_OF_READING = ("include_text", "include_tombstones", "path")


def is_asked_for(call: Call) -> bool:
    """A program that names a Collection gets `memory.read`'s whole items instead."""
    has_query, has_collection = bool(call.given.get("query")), "collection_id" in call.given
    if not (has_query or has_collection):
        raise invalid("Give `collection_id`, which waypost_describe lists, or a `query` to search all your notes.")
    return has_query and not (call.is_whole and has_collection)


async def answer(call: Call) -> Json:
    fields = {name: value for name, value in call.given.items() if name not in _OF_READING}
    defaults = {"limit": _DEFAULT_LIMIT, "prefix": call.given.get("path")}

    async def ask(**changed: Any) -> Json:
        return await call.answer_of(agent.SEARCH_MEMORY, **defaults | fields | changed)

    return await (ask() if call.is_whole else call.page(brief.note_hits, ask))
