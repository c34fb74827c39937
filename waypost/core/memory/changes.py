"""From what a publication asks to what would really differ. It writes nothing."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.memory import ItemChange, Manifest, plain_path
from waypost.core.files import blobs
from waypost.core.files.blobs import NewFile
from waypost.core.identity.callers import Principal
from waypost.core.memory import edits, items
from waypost.core.runtime import canonical
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.memory import Collection, ItemVersion


class Upsert(NamedTuple):
    item_id: str
    path: str
    metadata_json: str
    file: Blob | NewFile
    replaces: ItemVersion | None
    # Whether the writer made up the id, and so may have put anything in it.
    has_chosen_id: bool


class Changes(NamedTuple):
    upserts: list[Upsert]
    deletions: list[ItemVersion]


def plan(
    tx: Transaction,
    writer: Principal,
    collection: Collection,
    asked: Manifest,
    delete_paths: list[str],
    is_snapshot: bool,
) -> Changes:
    if is_snapshot and (asked.delete_ids or delete_paths):
        raise invalid("A snapshot deletes whatever it leaves out, and takes no `delete_ids` or `delete_paths`.")
    named_ids = [item.item_id for item in asked.items if item.item_id] + list(dict.fromkeys(asked.delete_ids))
    paths = [item.path for item in asked.items] + list(dict.fromkeys(delete_paths))
    _require_once(named_ids, "item_id")
    _require_once(paths, "path")
    known = items.current(tx, collection) if is_snapshot else items.current_among(tx, collection, named_ids, paths)
    by_id = {item.item_id: item for item in known}

    # An id that the request names elsewhere is not reused.
    claimed = set(named_ids)
    holders = _holders([item for item in known if item.item_id not in claimed], paths)
    wanted: dict[str, ItemChange] = {}
    for item in asked.items:
        holder = holders.get(item.path)
        if holder and holder.path != item.path and not item.item_id:
            item = item.model_copy(update={"path": holder.path})
        if item.item_id and holder and holder.path == item.path and not holder.deleted and not is_snapshot:
            raise invalid(f"The path {item.path!r} belongs to the item {holder.item_id}. Move or delete that one too.")
        wanted[item.item_id or (holder.item_id if holder else clock.new_id("mem"))] = item

    if edited := {item_id: item for item_id, item in wanted.items() if item.is_edit}:
        live = {item.item_id: item for item in known if not item.deleted}
        texts = edits.new_texts(tx, [(item, live.get(item_id)) for item_id, item in edited.items()])
        for (item_id, item), text in zip(edited.items(), texts, strict=True):
            wanted[item_id] = item.model_copy(update={"text": text})

    stored_paths = {plain_path(item.path) for item in known} if delete_paths else set()
    if unknown := [path for path in delete_paths if plain_path(path) not in stored_paths]:
        raise WaypostError(Code.NOT_FOUND, f"There is no note at {unknown[0]!r} to delete. Check its path.")
    delete_ids = {*asked.delete_ids, *(holders[path].item_id for path in delete_paths if path in holders)}
    doomed = (
        old for old in by_id.values() if (old.item_id not in wanted if is_snapshot else old.item_id in delete_ids)
    )
    upserts = (_upsert(tx, writer, collection, item_id, item, by_id.get(item_id)) for item_id, item in wanted.items())
    return Changes([upsert for upsert in upserts if upsert], [old for old in doomed if not old.deleted])


def _holders(candidates: list[ItemVersion], paths: list[str]) -> dict[str, ItemVersion]:
    """The item that each path means: the live one there, a live one that looks the same, or the last deleted there."""
    exact, named = {item.path: item for item in sorted(candidates, key=_liveness)}, set(paths)
    unnamed = (item for item in candidates if not item.deleted and item.path not in named)
    look_alikes = {plain_path(item.path): item for item in sorted(unnamed, key=lambda item: item.path, reverse=True)}
    holders = {}
    for path in paths:
        holder = exact.get(path)
        if holder is None or holder.deleted:
            holder = look_alikes.pop(plain_path(path), holder)
        if holder:
            holders[path] = holder
    return holders


def _liveness(item: ItemVersion) -> tuple[bool, int]:
    return not item.deleted, item.from_revision


def _require_once(values: Iterable[str], field: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise invalid(f"The {field} {value!r} is named twice. Name each once.")


def _upsert(
    tx: Transaction, writer: Principal, collection: Collection, item_id: str, item: ItemChange, old: ItemVersion | None
) -> Upsert | None:
    """None if the item already stands so."""
    file, sha256 = _file(tx, writer, collection, item, old)
    # An edit by path leaves alone what it doesn't mention. An item named by its id is replaced whole.
    keeps_metadata = item.metadata is None and item.item_id is None and old and not old.deleted
    metadata_json = old.metadata_json if old and keeps_metadata else canonical.to_json(item.metadata or {})
    is_same_file = old and not old.deleted and (old.sha256, old.path) == (sha256, item.path)
    if old and is_same_file and same_metadata(old.metadata_json, metadata_json):
        return None
    return Upsert(item_id, item.path, metadata_json, file, old, has_chosen_id=bool(item.item_id) and old is None)


def _file(
    tx: Transaction, writer: Principal, collection: Collection, item: ItemChange, old: ItemVersion | None
) -> tuple[Blob | NewFile, str]:
    if item.blob_id is None:
        content = (item.text or "").encode()
        return NewFile(content, item.path.rpartition("/")[2], blobs.PLAIN_TEXT), hashlib.sha256(content).hexdigest()
    # An item may keep the file that it already has, whoever stored it. Any other file needs the right to refer to it.
    held = tx.one(Blob, blob_id=old.blob_id) if old and item.blob_id in (old.blob_id, blobs.ERASED.blob_id) else None
    is_kept = held and (held.blob_id == item.blob_id or held.state == "erased")
    blob = held if held and is_kept else blobs.referable(tx, writer, item.blob_id, collection.collection_id)
    return blob, blob.sha256


def same_metadata(one: str, other: str) -> bool:
    return one == other or canonical.digest(canonical.from_json(one)) == canonical.digest(canonical.from_json(other))
