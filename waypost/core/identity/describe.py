"""What a token is, and what it can do here."""

from typing import Any

from waypost.contract import limits
from waypost.contract.identity import CollectionAccess, Describe, Description, DirectoryEntry, GroupEntry
from waypost.contract.operations import agent
from waypost.core.crossing import crossed
from waypost.core.identity import actors
from waypost.core.identity.callers import Principal
from waypost.core.integrations.a2a import cards
from waypost.core.mail import addressing
from waypost.core.memory import collections
from waypost.core.runtime.rules import reads
from waypost.core.tasks import claiming
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor

_MEMBERS_SHOWN = 20
_LIMITS = {
    name: getattr(limits, name.upper())
    for name in (
        "max_json_bytes",
        "max_body_bytes",
        "max_subject_bytes",
        "max_blob_bytes",
        "max_message_attachments",
        "max_recipients",
        "max_searched_file_bytes",
        "max_page_size",
        "max_ack_items",
        "max_wait_seconds",
        "max_inline_memory_changes",
        "max_manifest_memory_changes",
        "max_collection_items",
    )
}
_CAPABILITIES = {
    "mailbox": True,
    "receipts": True,
    "blob_upload": True,
    "memory_snapshot": True,
    "memory_delta": True,
    "privacy_filtering": True,
    "webhook_events": True,
    "server_export": True,
    "obligations": True,
    "search": True,
    "groups": True,
    "claims": True,
    "reservations": True,
    "a2a": cards.HAS_EXTRA,
}


@reads(agent.DESCRIBE)
def describe(tx: Transaction, principal: Principal, _request: Describe) -> Description:
    entries = [_entry(tx, row) for row in addressing.directory(tx, principal)]
    directory = [entry for entry in entries if entry.kind != "group"]
    memory = collections.accessible(tx, principal)
    return Description(
        space_id=principal.space_id,
        actor_id=principal.actor_id,
        handle=principal.handle,
        consumer_id=principal.consumer_id,
        view_revision=1,
        default_recipient_id=principal.default_recipient_id,
        allowed_recipient_ids=[entry.actor_id for entry in directory],
        scopes=sorted(principal.scopes),  # pyright: ignore[reportArgumentType]
        resource_grants=principal.grants,
        memory_collections=[
            CollectionAccess(
                collection_id=collection.collection_id,
                source_actor_id=collection.source_actor_id,
                scope=collection.scope,
                display_name=collection.display_name,
                description=collection.description or None,
                current_revision=collection.current_revision,
                can_read=can_read,
                can_write=can_write,
            )
            for collection, can_read, can_write in memory[: limits.MAX_PAGE_SIZE]
        ],
        memory_collections_has_more=len(memory) > limits.MAX_PAGE_SIZE,
        limits=_LIMITS
        | {
            "max_sends_per_hour": tx.settings.send_limit_per_hour,
            "max_write_bytes_per_hour": tx.settings.write_limit_mb_per_hour << 20,
        },
        capabilities=_CAPABILITIES | {"oauth": tx.settings.oauth},
        directory=directory,
        groups=[
            *(_group_entry(tx, group) for group in addressing.writable_groups(tx, principal)),
            *(_outside_group(entry) for entry in entries if entry.kind == "group"),
        ],
        claimable_count=claiming.claimable_count(tx, principal),
        **actors.mail_counts(tx, principal.actor_id),
    )


def _entry(tx: Transaction, row: Any) -> DirectoryEntry:
    outside = {"kind": crossed.outsider(tx, row.actor_id).kind, "outside": True} if row.kind == "outside" else {}
    return DirectoryEntry(**row._asdict() | outside)


def _outside_group(entry: DirectoryEntry) -> GroupEntry:
    known = entry.model_dump(include={"handle", "description", "last_read_at", "outside"})
    return GroupEntry(group_id=entry.actor_id, members=[], member_count=None, **known)


def _group_entry(tx: Transaction, group: Actor) -> GroupEntry:
    members = addressing.members(tx, group.actor_id)
    return GroupEntry(
        group_id=group.actor_id,
        handle=group.handle,
        description=group.description,
        members=[member.handle for member in members[:_MEMBERS_SHOWN]],
        member_count=len(members),
        last_read_at=max(filter(None, (member.last_read_at for member in members)), default=None),
    )
