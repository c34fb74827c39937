"""Push a folder to a Collection, and pull it back. Each compares three sides: the base, the folder and the head."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic_core import to_json

from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.files import Progress, sync_folder
from waypost.client.synced_folder import OWN_PREFIX, SyncedFolder, SyncState
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.contract.memory import MemoryItem, MemoryPage, Published, check_path

# Small text files travel inside the publication, which spares each of them the three calls of an upload.
INLINE_FILE_BYTES = 64 << 10
INLINE_TOTAL_BYTES = 4 << 20


@dataclass
class Pushed:
    published: Published
    written: list[str]
    deleted: list[str]
    # Gone from the folder, and still in the Collection.
    missing: list[str]
    skipped: list[str]
    # Not sent: they hold exactly what the owner erased under another path.
    erased: list[str]


@dataclass
class Pulled:
    collection_id: str
    revision: int
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # Local edits, left as they are, and deletions that were not pushed.
    kept: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # Hidden, or behind a link; and those that this folder has no place for, with the reason.
    skipped: list[str] = field(default_factory=list)
    unwritable: dict[str, str] = field(default_factory=dict)
    # The owner erased their content, so there is nothing to fetch.
    erased: list[str] = field(default_factory=list)
    # The saved copies of the Collection's side, where both sides changed a file.
    conflicts: list[str] = field(default_factory=list)


def push(
    client: Client, folder: SyncedFolder, collection_id: str, *, delete: bool = False, progress: Progress | None = None
) -> Pushed:
    """Publish the folder's edits as one delta on its base."""
    folder.bind(collection_id)
    state = folder.state
    if unsettled := folder.unsettled():
        raise LocalError(f"A conflict is not settled. Merge {', '.join(unsettled)} into your file, then delete it.")
    head = _revision(client, collection_id).revision
    if _base_is_gone(client, collection_id, state, head):
        message = "The mailbox was restored to before this folder's last sync. Pull first: your edits are kept."
        raise WaypostError(Code.REVISION_CONFLICT, message, current_revision=head)
    if head != state.revision:
        raise _stale(state.revision, head)
    skipped: list[str] = []
    paths = [_checked(path) for path in folder.scan(skipped)]
    base = _items(client, collection_id, state.revision)
    changed = [path for path in paths if path not in base or base[path].sha256 != folder.digest(path)]
    # An item whose path was erased has another path now, so the folder's copy of it is known only by its bytes.
    lost = {base[path].erased_sha256: path for path in base.keys() - paths if base[path].erased_sha256}
    erased = {
        path: lost[digest] for path in changed if lost and path not in base and (digest := folder.digest(path)) in lost
    }
    changed = [path for path in changed if path not in erased]
    never_pulled = set(state.skipped)
    if unseen := never_pulled.intersection(changed):
        raise LocalError(
            f"The Collection has its own {min(unseen)}, which was never pulled. Pull with --include first."
        )
    gone = base.keys() - paths - never_pulled - {*erased.values()}
    missing = sorted(path for path in gone if folder.counts(path))
    deleted = missing if delete else []

    changes = _changes(client, folder.root, changed, base, progress)
    published = _publish(client, collection_id, state.revision, changes, [base[path].item_id for path in deleted])
    state.revision, state.skipped, state.conflict_copies = published.revision, sorted(never_pulled - {*paths}), []
    state.published_at = _revision(client, collection_id, published.revision).published_at
    folder.save()
    return Pushed(published, changed, deleted, [] if delete else missing, skipped, list(erased))


def pull(
    client: Client, folder: SyncedFolder, collection_id: str, *, restore: bool = False, progress: Progress | None = None
) -> Pulled:
    """Bring the folder to the head. A file is replaced or deleted only while it holds exactly the base's bytes."""
    folder.bind(collection_id)
    state = folder.state
    newest = _revision(client, collection_id)
    pulled = Pulled(collection_id, newest.revision, conflicts=folder.unsettled())
    head = _items(client, collection_id, pulled.revision)
    if _base_is_gone(client, collection_id, state, pulled.revision):
        # The folder may be newer than the restored Collection, so each of its files counts as an edit.
        base = {}
    else:
        base = dict(head) if state.revision == pulled.revision else _items(client, collection_id, state.revision)
    for path in state.skipped:
        base.pop(path, None)
    folder.root.mkdir(parents=True, exist_ok=True)

    # Deletions come first, so that a file can give way to a folder of the same name.
    for path in sorted(base.keys() - head.keys()):
        if folder.counts(path) and (digest := folder.digest(path)):
            if digest == base[path].sha256:
                _remove(folder.root, path)
            (pulled.deleted if digest == base[path].sha256 else pulled.kept).append(path)
    for done, (path, item) in enumerate(sorted(head.items()), 1):
        if not folder.counts(path):
            pulled.skipped.append(path)
            continue
        if item.text_omitted:
            pulled.erased.append(path)
            continue
        try:
            _pull_item(client, folder, item, base[path].sha256 if path in base else None, restore, pulled)
        except OSError as fault:
            pulled.unwritable[path] = fault.strerror or str(fault)
        if progress:
            progress(done, len(head))

    state.revision, state.published_at, state.conflict_copies = pulled.revision, newest.published_at, pulled.conflicts
    state.skipped = [*pulled.skipped, *pulled.unwritable]
    folder.save()
    return pulled


def _pull_item(
    client: Client, folder: SyncedFolder, item: MemoryItem, base_digest: str | None, restore: bool, pulled: Pulled
) -> None:
    local_digest = folder.digest(item.path)
    if local_digest == item.sha256:
        return
    if item.sha256 == base_digest and (local_digest or not restore):
        (pulled.kept if local_digest else pulled.missing).append(item.path)
        return
    target = (folder.root / item.path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{OWN_PREFIX}{os.urandom(8).hex()}.new")
    try:
        client.download(item.blob_id, draft, sha256=item.sha256)
        # Looked at again, since the file may have been edited during the download.
        if folder.digest(item.path) in (None, base_digest):
            with suppress(FileNotFoundError):
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
            # The base must not get ahead of the files, or the next push would undo what this pull brought.
            sync_folder(target.parent)
            pulled.written.append(item.path)
        else:
            _keep_both(folder, item, draft, pulled)
    finally:
        draft.unlink(missing_ok=True)


def _keep_both(folder: SyncedFolder, item: MemoryItem, theirs: Path, pulled: Pulled) -> None:
    copy = f"{item.path}.revision-{pulled.revision}"
    while os.path.lexists(folder.root / copy) and folder.digest(copy) != item.sha256:
        copy += "+"
    # Recorded first: a copy that a crash left unrecorded would be pushed as a new file.
    pulled.conflicts = folder.state.conflict_copies = sorted({*pulled.conflicts, copy})
    folder.save()
    theirs.replace(folder.root / copy)


def _remove(root: Path, path: str) -> None:
    (root / path).unlink()
    sync_folder((root / path).parent)
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            (root / parent).rmdir()


def _revision(client: Client, collection_id: str, number: int | None = None) -> MemoryPage:
    """The head, unless a number is given."""
    return client.read_memory(collection_id, revision=number, limit=1)


def _base_is_gone(client: Client, collection_id: str, state: SyncState, head: int) -> bool:
    """A restore from backup drops revisions, and other ones then take their numbers."""
    return state.revision > head or _revision(client, collection_id, state.revision).published_at != state.published_at


def _items(client: Client, collection_id: str, revision: int) -> dict[str, MemoryItem]:
    if revision == 0:
        return {}
    items = {item.path: item for item in every(client.read_memory, collection_id=collection_id, revision=revision)}
    for item in items.values():
        # Compare an erased item by its old digest. Otherwise the folder's copy would look like an edit, and the erased
        # content would be pushed back.
        item.sha256 = item.erased_sha256 or item.sha256
    return items


def _stale(base: int, head: int) -> WaypostError:
    message = f"The Collection is at revision {head}, and this folder at {base}. Pull first: your edits are kept."
    return WaypostError(Code.REVISION_CONFLICT, message, current_revision=head)


def _checked(path: str) -> str:
    if os.fsencode(path).decode(errors="replace") != path:
        raise LocalError(f"The name of {path} is not UTF-8. Rename it.")
    return check_path(path)


def _changes(
    client: Client, root: Path, paths: list[str], base: dict[str, MemoryItem], progress: Progress | None
) -> list[dict[str, Any]]:
    changes, room = [], INLINE_TOTAL_BYTES
    for done, path in enumerate(paths, 1):
        change: dict[str, Any] = {"path": path}
        if path in base:
            change |= {"item_id": base[path].item_id, "metadata": base[path].metadata}
        size = (root / path).stat().st_size
        if size <= min(INLINE_FILE_BYTES, room) and (text := _exact_text(root / path)) is not None:
            change["text"] = text
            room -= size
        else:
            change["blob_id"] = client.upload(root / path).blob_id
        changes.append(change)
        if progress:
            progress(done, len(paths))
    return changes


def _exact_text(file: Path) -> str | None:
    """Text that encodes back to the same bytes, a BOM and CRLF included."""
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := file.read_bytes().decode()):
            return text
    return None


def _publish(
    client: Client, collection_id: str, base: int, changes: list[dict[str, Any]], delete_ids: list[str]
) -> Published:
    delta: dict[str, Any] = {"items": changes, "delete_ids": delete_ids}
    manifest = to_json(delta)
    if len(changes) + len(delete_ids) > limits.MAX_INLINE_MEMORY_CHANGES or len(manifest) > limits.MAX_JSON_BYTES // 2:
        delta = {"manifest_blob_id": client.upload(manifest, filename="manifest.json").blob_id}
    try:
        return client.publish_memory(collection_id, expected_revision=base, mode="delta", **delta)
    except WaypostError as refusal:
        if refusal.code == Code.REVISION_CONFLICT:
            raise _stale(base, refusal.details["current_revision"]) from None
        raise
