"""Publishing a folder's edits as one delta on its base."""

import os
import posixpath
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from waypost.client.agent import Client
from waypost.client.errors import LocalError
from waypost.client.files import Progress
from waypost.client.memory_sync import names, revisions
from waypost.client.memory_sync.folder import SyncedFolder, reason_of
from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.contract.memory import MemoryItem, Published, path_fault, plain_path

# Small text files travel inside the publication, which spares each of them the three calls of an upload.
_INLINE_FILE_BYTES = 64 << 10
_INLINE_TOTAL_BYTES = limits.MAX_MANIFEST_BYTES // 2


@dataclass
class Pushed:
    published: Published
    written: list[str]
    deleted: list[str]
    # Gone from the folder, and still in the Collection.
    missing: list[str]
    # Hidden, a link, or left by the system or an editor.
    skipped: list[str]
    # Not sent: they hold exactly what the owner erased under another path.
    erased: list[str]
    # Files and folders that can't be saved, with the reason.
    left_out: dict[str, str]


@dataclass
class _Edit:
    file: str
    # Its path in the Collection from now on, and the item that it has been so far.
    path: str
    item: MemoryItem | None


def push(
    client: Client, folder: SyncedFolder, collection_id: str, *, delete: bool = False, progress: Progress | None = None
) -> Pushed:
    folder.bind(collection_id)
    state = folder.state
    _require_at_head(client, folder, collection_id)
    found, base = folder.scan(), revisions.items(client, collection_id, state.revision)
    pairs, left_out = names.pair(base, found.files), dict(found.unreadable)

    # An item whose path was erased has another path now, so the folder's copy of it is known only by its bytes.
    lost = {base[path].erased_sha256: path for path in base.keys() - pairs if base[path].erased_sha256}
    edits, erased = [], dict[str, str]()
    for edit in _candidates(found.files, base, pairs, left_out):
        try:
            digest = folder.digest(edit.file) if edit.item or lost else None
        except OSError as fault:
            left_out[edit.file] = reason_of(fault)
            continue
        if edit.item is None and digest in lost:
            erased[edit.file] = lost[digest]
        elif edit.item is None or (edit.item.sha256, edit.item.path) != (digest, edit.path):
            edits.append(edit)
    never_pulled = set(state.skipped)
    if unseen := never_pulled.intersection(edit.item.path for edit in edits if edit.item):
        raise LocalError(
            f"The Collection has its own {min(unseen)}, which was never pulled. Pull with --include first."
        )
    local = names.Folders([*found.files, *(f"{path}/" for path in (*found.skipped, *found.unreadable))])
    gone = base.keys() - pairs - never_pulled - {*erased.values()}
    missing = sorted(path for path in gone if folder.lacks(local.joined(path)))
    deleted = missing if delete else []

    changes = _changes(client, folder.root, edits, left_out, progress)
    published = _publish(client, collection_id, state.revision, changes, [base[path].item_id for path in deleted])
    agreed = {path for path, file in pairs.items() if file not in left_out}
    state.revision, state.skipped, state.conflict_copies = published.revision, sorted(never_pulled - agreed), []
    state.published_at = revisions.facts(client, collection_id, published.revision).published_at
    folder.save()
    return Pushed(
        published,
        written=[change["path"] for change in changes],
        deleted=deleted,
        missing=[] if delete else missing,
        skipped=list(map(_printable, found.skipped)),
        erased=list(erased),
        left_out={_printable(file): reason for file, reason in sorted(left_out.items())},
    )


def _require_at_head(client: Client, folder: SyncedFolder, collection_id: str) -> None:
    if unsettled := folder.unsettled():
        raise LocalError(f"A conflict is not settled. Merge {', '.join(unsettled)} into your file, then delete it.")
    newest = revisions.facts(client, collection_id)
    head, is_pruned = newest.revision, revisions.base_is_pruned(folder.state, newest)
    if not is_pruned and revisions.base_is_gone(client, collection_id, folder.state, head):
        message = "The mailbox was restored to before this folder's last sync. Pull first: your edits are kept."
        raise WaypostError(Code.REVISION_CONFLICT, message, current_revision=head)
    if head != folder.state.revision:
        raise _stale(folder.state.revision, head)


def _stale(base: int, head: int) -> WaypostError:
    message = f"The Collection is at revision {head}, and this folder at {base}. Pull first: your edits are kept."
    return WaypostError(Code.REVISION_CONFLICT, message, current_revision=head)


def _candidates(
    files: list[str], base: dict[str, MemoryItem], pairs: dict[str, str], left_out: dict[str, str]
) -> list[_Edit]:
    """Each file with the path that it is to have. One that can have none is added to `left_out`."""
    held, folders = {file: base[path] for path, file in pairs.items()}, names.Folders(base)
    taken, edits = {plain_path(path): path for path in base}, []
    for file in files:
        item, composed = held.get(file), unicodedata.normalize("NFC", file)
        # A file whose name changed only in case is the same item, renamed.
        path = posixpath.join(posixpath.dirname(item.path), posixpath.basename(composed)) if item else None
        if item and path and plain_path(path) in taken:
            edits.append(_Edit(file, item.path, item))
            continue
        path = path or folders.joined(composed)
        if _printable(file) != file:
            left_out[file] = "its name is not UTF-8"
        elif fault := path_fault(path):
            left_out[file] = f"its path {fault}"
        elif plain_path(path) in taken:
            left_out[file] = f"its name looks the same as that of {taken[plain_path(path)]}"
        else:
            taken[plain_path(path)] = path
            edits.append(_Edit(file, path, item))
    return edits


def _printable(file: str) -> str:
    return os.fsencode(file).decode(errors="backslashreplace")


def _changes(
    client: Client, root: Path, edits: list[_Edit], left_out: dict[str, str], progress: Progress | None
) -> list[dict[str, Any]]:
    """A file that can't be sent is added to `left_out`."""
    changes, room = [], _INLINE_TOTAL_BYTES
    for done, edit in enumerate(edits, 1):
        change: dict[str, Any] = {"path": edit.path}
        if edit.item:
            change |= {"item_id": edit.item.item_id, "metadata": edit.item.metadata}
        file = root / edit.file
        try:
            size = file.stat().st_size
            if size > limits.MAX_BLOB_BYTES:
                left_out[edit.file] = f"it is larger than {limits.MAX_BLOB_BYTES >> 20} MiB"
            elif size <= min(_INLINE_FILE_BYTES, room) and (text := _exact_text(file)) is not None:
                changes.append(change | {"text": text})
                room -= len(to_json(text))
            else:
                changes.append(change | {"blob_id": client.upload(file).blob_id})
        except OSError as fault:
            left_out[edit.file] = reason_of(fault)
        if progress:
            progress(done, len(edits))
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
