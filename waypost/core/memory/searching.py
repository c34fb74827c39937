"""memory.search: notes by their words, in one Collection or in all that the caller may read."""

from typing import Any

from waypost.contract import search as wire
from waypost.contract.errors import invalid
from waypost.contract.operations import agent, owner
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin, Caller
from waypost.core.memory import collections, items, reading
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.core.search import notes
from waypost.store.sql.transaction import Transaction


@reads(agent.SEARCH_MEMORY)
@reads(owner.SEARCH_NOTES)
def search(tx: Transaction, caller: Caller, request: Any) -> wire.NoteHits:
    space = spaces.get(tx, request.space_id if isinstance(caller, Admin) else caller.space_id)
    if request.collection_id:
        among = [reading.collection_for(tx, caller, request)]
        items.revision_of(tx, among[0], request.revision or 0)
    elif request.revision is not None:
        raise invalid("A `revision` is of one Collection, so give `collection_id` too.")
    else:
        reader = access.limited_to(tx, caller, request)
        among = collections.readable(tx, reader) if reader else None
    pager = Pager(tx, caller, request)
    rows = notes.find(tx, space.number, among, request, request.revision, pager.place, pager.size)
    return wire.NoteHits(items=notes.hits(tx, request.query, pager.take(rows, lambda row: row.key)), **pager.ending)
