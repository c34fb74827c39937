"""`inspect`: one operation for every kind of list."""

from collections.abc import Callable
from typing import Any

from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner.inspection import Inspect, Inspection, InspectKind
from waypost.core.identity import access, spaces
from waypost.core.identity.callers import Admin
from waypost.core.owner_views import deliveries, mail, records, resources
from waypost.core.owner_views.listing import Listing, named
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor

_MAIL_FILTERS = "actor_id producer_id recipient_id thread_id type query metadata since until"
_KINDS: dict[InspectKind, tuple[Callable[[Listing], list[Any]], str]] = {
    "inbox": (mail.inbox, f"{_MAIL_FILTERS} state"),
    "messages": (mail.all_messages, _MAIL_FILTERS),
    "threads": (mail.live_threads, "actor_id state"),
    "feed": (deliveries.activity, "actor_id producer_id thread_id type"),
    "receipts": (deliveries.list_receipts, "actor_id thread_id state"),
    "obligations": (deliveries.list_obligations, "actor_id producer_id recipient_id thread_id type state"),
    "wakes": (deliveries.list_wakes, "actor_id state"),
    "submissions": (records.list_submissions, "actor_id token_id type state"),
    "collections": (resources.list_collections, "actor_id"),
    "blobs": (resources.list_blobs, "actor_id type query since until"),
    "tokens": (records.list_tokens, "actor_id token_id state"),
    "audit": (records.list_audit, "actor_id token_id type"),
}


@reads(owner.INSPECT)
def inspect(tx: Transaction, admin: Admin, request: Inspect) -> Inspection:
    list_rows, filters = _KINDS[request.kind]
    given = request.model_dump(exclude={"space_id", "kind", "cursor", "limit"}, exclude_none=True)
    if unusable := sorted(given.keys() - filters.split()):
        raise invalid(f"`{unusable[0]}` does not filter the kind `{request.kind}`. Its filters are: {filters}.")
    space = spaces.get(tx, request.space_id)
    listing = Listing(tx, space, access.in_person(admin, space), request, Pager(tx, admin, request))
    actor_ids = filter(None, (request.actor_id, request.producer_id, request.recipient_id))
    in_space = all(tx.get(Actor, actor_id=actor_id, space_id=request.space_id) for actor_id in actor_ids)
    return named(tx, Inspection(items=list_rows(listing) if in_space else [], **listing.pager.ending))
