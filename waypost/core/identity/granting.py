"""Checking the grants and the default recipient that the owner asks for in a new token."""

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.identity import EVERYONE, Grants
from waypost.core.files import blobs
from waypost.core.identity import actors, spaces
from waypost.core.mail import addressing
from waypost.core.memory import collections
from waypost.core.privacy import earlier_notes
from waypost.store.sql.transaction import Transaction


def checked(tx: Transaction, space_id: str, holder_id: str, asked: Grants) -> Grants:
    """With ids in place of names. It may stage the privacy rules, so call it before writing."""
    grants = _with_collection_ids(tx, space_id, _with_group_ids(tx, space_id, asked))
    for actor_id in set(grants.recipient_ids) - {EVERYONE}:
        if actors.get(tx, space_id, actor_id).kind not in ("group", "outside"):
            actors.get_member(tx, space_id, actor_id)
    for blob_id in grants.blob_reference_ids:
        try:
            blobs.sealed(tx, space_id, blob_id)
        except WaypostError as refusal:
            raise refusal.because("no_such_file", given=blob_id) from None
    holder = addressing.by_id(tx, space_id, holder_id)
    for collection_id in grants.memory_read_collection_ids:
        earlier_notes.require_clean(tx, collections.get(tx, space_id, collection_id), [holder])
    return grants


def _with_group_ids(tx: Transaction, space_id: str, grants: Grants) -> Grants:
    """A grant may name a group by its handle. The token keeps the id, which no later group can take over."""
    found = {name: addressing.find(tx, space_id, name) for name in grants.recipient_ids if name != EVERYONE}
    ids = {name: each.actor_id for name, each in found.items() if each and each.is_group}
    return grants.model_copy(update={"recipient_ids": [ids.get(name, name) for name in grants.recipient_ids]})


def _with_collection_ids(tx: Transaction, space_id: str, grants: Grants) -> Grants:
    ids = {
        field: [collections.get(tx, space_id, each).collection_id for each in getattr(grants, field)]
        for field in ("memory_read_collection_ids", "memory_write_collection_ids")
    }
    return grants.model_copy(update=ids)


def default_recipient(tx: Transaction, space_id: str, wanted_id: str | None, grants: Grants) -> str | None:
    """None stands for the Space's owner."""
    space = spaces.get(tx, space_id)
    granted = grants.recipients(space.owner_id)
    if wanted_id is None:
        # The primary assistant counts only if the token names it. A token for everyone still reports to the owner.
        return space.primary_assistant_id if space.primary_assistant_id in granted else None
    actors.get_active(tx, space.space_id, wanted_id)
    # The owner may always be named. If the token can't write to the owner, its unaddressed mail is refused.
    if EVERYONE not in granted and wanted_id not in (*granted, space.owner_id):
        raise invalid("`default_recipient_id` must be the owner, or one of `resource_grants.recipient_ids`.").because(
            "default_recipient"
        )
    return wanted_id
