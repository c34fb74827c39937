"""The privacy rules on a Collection's notes, when someone new is to read them. A match refuses that reader.

Earlier revisions stay readable, so every version counts. They are matched a few at a time, outside the writer's
transaction. These functions stage that work, so call them before writing.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select, tuple_

from waypost.contract.errors import Code, WaypostError
from waypost.core.memory import collections
from waypost.core.privacy import policy as policies
from waypost.core.privacy.earlier_mail import Reader, spans_up_to
from waypost.core.privacy.matching import Redactor
from waypost.core.privacy.screening import TOO_SLOW, Screened, match_note
from waypost.core.runtime.staging import Refusal, awaited
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import Blob
from waypost.store.tables.memory import Collection, CollectionShare, ItemVersion, item_versions

_AT_ONCE = 32
_MOST_NAMED = 10

_version = item_versions.c
_NEXT_VERSIONS = (
    select(item_versions)
    .where(
        _version.collection_id == bindparam("collection_id"),
        tuple_(_version.from_revision, _version.item_id) > tuple_(bindparam("revision"), bindparam("item_id")),
        _version.from_revision <= bindparam("through"),
    )
    .order_by(_version.from_revision, _version.item_id)
    .limit(_AT_ONCE)
)


def require_clean(tx: Transaction, collection: Collection, readers: Iterable[Reader]) -> None:
    policy = policies.of_space(tx, collection.space_id)
    selected = [each for each in readers if policies.selects(policy, [(each.actor_id, each.kind)])]
    admitted = collections.reader_ids(tx, collection) if selected else set()
    new = (each for each in selected if each.actor_id not in admitted)
    if (reader := next(new, None)) is None:
        return
    for after, through in spans_up_to(tx, collection.collection_id, collection.current_revision):
        blank = Screened(policy, collection.space_id, reader.actor_id, tx.attempt.operation)
        job = partial(_search, blank, collection.collection_id, after, through)
        screened, notes = awaited(tx, ("earlier notes", policy.revision, collection.collection_id, through), job)
        if notes:
            raise _refusal(collection, screened, notes)


def require_clean_in_group(tx: Transaction, group_id: str, joiners: Sequence[Reader]) -> None:
    for share in tx.find(CollectionShare, actor_id=group_id):
        require_clean(tx, tx.one(Collection, collection_id=share.collection_id), joiners)


async def _search(
    screened: Screened, collection_id: str, after: int, through: int, store: Store
) -> tuple[Screened, list[ItemVersion]]:
    """The first few versions of notes, written in these revisions, that the rules refuse."""
    found: list[ItemVersion] = []
    seen_ids: set[str] = set()
    place = {"collection_id": collection_id, "through": through, "revision": after + 1, "item_id": ""}
    while len(found) < _MOST_NAMED and (some := await store.read(partial(_with_files, **place))):
        found += await store.with_files(partial(_matching, screened, some, seen_ids))
        last, _ = some[-1]
        place |= {"revision": last.from_revision, "item_id": last.item_id}
    return screened, found[:_MOST_NAMED]


def _with_files(tx: Transaction, **place: Any) -> list[tuple[ItemVersion, Blob | None]]:
    return [(note, tx.get(Blob, blob_id=note.blob_id, state="sealed")) for note in tx.rows(_NEXT_VERSIONS, **place)]


def _matching(
    screened: Screened, notes: list[tuple[ItemVersion, Blob | None]], seen_ids: set[str], files: Contents
) -> list[ItemVersion]:
    found: list[ItemVersion] = []
    for note, file in notes:
        if note.deleted:
            continue
        screened.obstacle, redactor = None, Redactor(screened.policy.rules)
        try:
            match_note(redactor, note)
            # Any number of notes may hold one file.
            if file and file.blob_id not in seen_ids:
                seen_ids.add(file.blob_id)
                screened.filter_file(redactor, files, file)
        except WaypostError:
            screened.obstacle = TOO_SLOW
        except FileNotFoundError:
            raise WaypostError(Code.STORAGE_UNAVAILABLE, "A note's bytes can't be found. Try again.") from None
        if redactor.hits or screened.obstacle:
            found.append(note)
            screened.hits = screened.hits or redactor.hits
    return found


def _refusal(collection: Collection, screened: Screened, notes: list[ItemVersion]) -> WaypostError:
    redacted = partial(Redactor(screened.policy.rules).text, field="path")
    named = ", ".join(f"{redacted(note.path)!r} ({note.blob_id})" for note in notes)
    error = WaypostError(
        Code.PRIVACY_BLOCKED,
        f"This would open the Collection {collection.display_name!r} to someone whom the privacy rules select, so "
        f"nothing was changed. The rules match, or can't inspect, these notes or earlier versions of them: {named}. "
        "Erase each with `waypost erase ID`, change the rules, or keep that reader from the Collection and from the "
        "groups that share it.",
        blob_ids=[note.blob_id for note in notes],
    )
    refusal = Refusal.of(error, replays=False, trace=partial(screened.record, is_blocked=True))
    return refusal.because("notes_match", collection=collection.display_name, notes=named)
