"""Removing a Space. The call shuts everybody out of it, so its rows can then go at leisure."""

from functools import partial

from sqlalchemy import bindparam, select

from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner.removing import Removed, RemoveSpace
from waypost.core.feed import positions
from waypost.core.identity import sign_ins, spaces
from waypost.core.identity.callers import Admin
from waypost.core.integrations.webhooks import subscriptions
from waypost.core.links import links
from waypost.core.memory import drafts
from waypost.core.people import managing
from waypost.core.pruning import deleting
from waypost.core.removing import belonging, files, under_way
from waypost.core.removing.collections import DOCUMENTS_IN_A_STEP
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.core.search import documents
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import blobs
from waypost.store.tables.identity import Actor, Removal
from waypost.store.tables.invitations import Invitation
from waypost.store.tables.links import Link
from waypost.store.tables.memory import Draft, collections, item_versions
from waypost.store.tables.notifications import Channel
from waypost.store.tables.people import Membership
from waypost.store.tables.webhooks import Subscription

# Jobs act on these, and `check` expects a message for each send's submission. So they go before the mail.
_FIRST = ("backlog_moves", "dependants_reviews", "housekeeping", "submissions")
# While a Space has its row, a job may send its owner a notice, which needs these.
_LAST = ("feed_gaps", "search_common_words", "search_marks", "actors", "spaces")

_version = item_versions.c
_SOME_VERSIONS = (
    select(*_version["collection_id", "item_id", "from_revision", "blob_id"])
    .where(collections.c.space_id == bindparam("space_id"), _version.collection_id == collections.c.collection_id)
    .limit(DOCUMENTS_IN_A_STEP)
)
_SOME_FILES = select(blobs.c.blob_id).where(blobs.c.space_id == bindparam("space_id")).limit(DOCUMENTS_IN_A_STEP)


@writes(owner.REMOVE_SPACE, quick=False, afterwards=under_way.until_gone)
def remove(tx: Transaction, _admin: Admin, request: RemoveSpace) -> Removed:
    space = spaces.get(tx, request.space_id)
    under_way.require_named(request.confirm_name, space.display_name)
    if tx.scalar(spaces.COUNT) == 1:
        raise invalid("This is the only Space. Create another first.").because("only_space")
    if linked := [link.name for link in tx.find(Link, space_id=space.space_id) if link.state in links.LIVE]:
        refusal = invalid(f"Remove its link to {linked[0]} first, so that the other server is told.")
        raise refusal.because("space_has_link", name=linked[0])
    _shut(tx, space.space_id)
    under_way.begin(tx, space, space.space_id)
    # The Space's own log goes with it, so this entry is the server's.
    audit.note(tx, space_id="", display_name=space.display_name)
    return Removed(removed_id=space.space_id, display_name=space.display_name)


def _shut(tx: Transaction, space_id: str) -> None:
    for membership in tx.find(Membership, space_id=space_id):
        managing.dismiss(tx, membership)
    for subscription in tx.find(Subscription, space_id=space_id):
        subscriptions.forget(tx, subscription.subscription_id)
    tx.signals.update(channel.channel_id for channel in tx.find(Channel, space_id=space_id))
    tx.delete(Channel, space_id=space_id)
    tx.delete(Invitation, space_id=space_id)
    tx.update(Draft, {"space_id": space_id}, abandoned=True)
    tx.update(Actor, {"space_id": space_id}, disabled=True)
    tx.signals.update(
        [space_id, sign_ins.SIGN_INS_CHANGED, *(each.actor_id for each in tx.find(Actor, space_id=space_id))]
    )


async def carry_out(store: Store, removal: Removal) -> None:
    # A Collection that is half removed no longer shows whose it is.
    for other in await store.read(lambda tx: tx.find(Removal, space_id=removal.space_id), quick=True):
        while other.removed_id != removal.removed_id and not await under_way.has_ended(store, other.removed_id):
            pass
    tables = belonging.of_space()
    await belonging.delete_all(store, removal, {name: tables[name] for name in _FIRST})
    await drafts.clear_dead(store)
    is_gone = False
    while not is_gone:
        for step in (_delete_mail, _delete_notes, _delete_files):
            await under_way.repeat(store, removal, step)
        # A message must leave by `_delete_mail`, which takes it out of the search index.
        others = {name: keys for name, keys in tables.items() if name not in (*_LAST, "messages")}
        await belonging.delete_all(store, removal, others)
        is_gone = await store.write(partial(_delete_space, removal=removal), removal.space_id, alone=True)
    # Whatever a job has noted since its table was emptied.
    await belonging.delete_all(store, removal, tables)


def _newest_mail(tx: Transaction, removal: Removal) -> list[int]:
    return documents.keys(tx, "mail", positions.bounds(removal.space_number), DOCUMENTS_IN_A_STEP, oldest_first=False)


def _delete_mail(tx: Transaction, removal: Removal) -> bool:
    """Newest first, since a message refers only to earlier ones."""
    deleting.delete_messages(tx, newest := _newest_mail(tx, removal))
    return bool(newest)


def _delete_notes(tx: Transaction, removal: Removal) -> bool:
    deleting.delete_versions(tx, versions := tx.rows(_SOME_VERSIONS, space_id=removal.space_id))
    return bool(versions)


def _delete_files(tx: Transaction, removal: Removal) -> bool:
    files.delete_files(tx, blob_ids := tx.scalars(_SOME_FILES, space_id=removal.space_id))
    return bool(blob_ids)


def _delete_space(tx: Transaction, removal: Removal) -> bool:
    """False if a notice has come meanwhile."""
    if not under_way.is_left(tx, removal):
        return True
    if _newest_mail(tx, removal):
        return False
    for name in _LAST:
        while keys := belonging.keys_in(tx, removal, belonging.of_space()[name]):
            belonging.delete_keys(tx, removal, name, keys)
    drafts.forget_erasures(tx, removal.space_id)
    return True
