"""Bringing a folder to the head. A file is replaced or deleted only while it holds exactly the base's bytes."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.files import Progress, sync_folder
from waypost.client.memory_sync import names, revisions
from waypost.client.memory_sync.folder import OWN_PREFIX, SyncedFolder, reason_of
from waypost.contract import limits
from waypost.contract.memory import MemoryItem
from waypost.durable_files import sync_descriptor

_FLUSHES_AT_ONCE = 16
# A download costs about as long as this many bytes of text in a page.
_CALL_BYTES = 16 << 10


@dataclass
class Pulled:
    collection_id: str
    revision: int
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # Local edits, left as they are, and deletions that were not pushed.
    kept: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # Hidden, temporary, or behind a link; and those that this folder has no place for, with the reason.
    skipped: list[str] = field(default_factory=list)
    unwritable: dict[str, str] = field(default_factory=dict)
    # The owner erased their content, so there is nothing to fetch.
    erased: list[str] = field(default_factory=list)
    # The saved copies of the Collection's side, where both sides changed a file.
    conflicts: list[str] = field(default_factory=list)


@dataclass
class _Wanted:
    item: MemoryItem
    file: str
    # Whether the folder had this file when the pull began.
    exists: bool
    base_digest: str | None
    target: Path

    def __post_init__(self) -> None:
        self.draft = self.target.with_name(f"{OWN_PREFIX}{os.urandom(8).hex()}.new")


# Each with its bytes, if they came in a page.
_Batch = Sequence[tuple[_Wanted, bytes | None]]


def pull(
    client: Client, folder: SyncedFolder, collection_id: str, *, restore: bool = False, progress: Progress | None = None
) -> Pulled:
    folder.bind(collection_id)
    state = folder.state
    newest = revisions.facts(client, collection_id)
    pulled = Pulled(collection_id, newest.revision, conflicts=folder.unsettled())
    head = revisions.items(client, collection_id, pulled.revision)
    if revisions.base_is_pruned(state, newest):
        # Nobody can tell any more who changed a file that differs, so it counts as an edit.
        base = revisions.deleted_since(client, collection_id, state.revision, pulled.revision)
    elif revisions.base_is_gone(client, collection_id, state, pulled.revision):
        # The folder may be newer than the restored Collection, so each of its files counts as an edit.
        base = {}
    elif state.revision == pulled.revision:
        base = dict(head)
    else:
        base = revisions.items(client, collection_id, state.revision)
    for path in state.skipped:
        base.pop(path, None)
    folder.root.mkdir(parents=True, exist_ok=True)

    # Deletions come first, so that a file can give way to a folder of the same name.
    files = _delete_gone(folder, base, head, pulled)
    wanted = _wanted(folder, files, base, head, restore, pulled)
    _write_all(client, folder, _batches(client, pulled, head, wanted), len(wanted), pulled, progress)
    pulled.written.sort()

    state.revision, state.published_at, state.conflict_copies = pulled.revision, newest.published_at, pulled.conflicts
    state.skipped = [*pulled.skipped, *pulled.unwritable]
    folder.save()
    return pulled


def _delete_gone(
    folder: SyncedFolder, base: dict[str, MemoryItem], head: dict[str, MemoryItem], pulled: Pulled
) -> set[str]:
    """The files that are left."""
    found = folder.scan()
    for name, reason in found.unreadable.items():
        if any(path.startswith(f"{name}/") for path in base):
            raise LocalError(f"The folder {name} can't be read: {reason}. Nothing was pulled.")
    files = set(found.files)
    pairs = names.pair(base.keys() | head.keys(), files)
    for path in sorted(pairs.keys() - head.keys()):
        if folder.digest(pairs[path]) == base[path].sha256:
            _remove(folder.root, pairs[path])
            files.remove(pairs[path])
            pulled.deleted.append(path)
        else:
            pulled.kept.append(path)
    return files


def _remove(root: Path, file: str) -> None:
    (root / file).unlink()
    sync_folder((root / file).parent)
    with suppress(OSError):
        for parent in PurePosixPath(file).parents[:-1]:
            (root / parent).rmdir()


def _wanted(
    folder: SyncedFolder,
    files: set[str],
    base: dict[str, MemoryItem],
    head: dict[str, MemoryItem],
    restore: bool,
    pulled: Pulled,
) -> dict[str, _Wanted]:
    """The items to fetch, by path. What becomes of the others is noted in `pulled`."""
    pairs, folders, wanted = names.pair(head, files), names.Folders(files), {}
    for path, item in sorted(head.items()):
        file, exists = pairs.get(path) or folders.joined(path), path in pairs
        if not (exists or folder.counts(file)):
            pulled.skipped.append(path)
            continue
        if item.text_omitted:
            pulled.erased.append(path)
            continue
        try:
            local_digest = folder.digest(file) if exists else None
        except OSError as fault:
            pulled.unwritable[path] = reason_of(fault)
            continue
        base_digest = base[path].sha256 if path in base else None
        if local_digest == item.sha256:
            continue
        if item.sha256 == base_digest and (local_digest or not restore):
            (pulled.kept if local_digest else pulled.missing).append(path)
        else:
            target = (folder.root / file).resolve() if exists else folder.root / file
            wanted[path] = _Wanted(item, file, exists, base_digest, target)
    return wanted


def _batches(
    client: Client, pulled: Pulled, head: dict[str, MemoryItem], wanted: dict[str, _Wanted]
) -> Iterator[_Batch]:
    """If many are wanted, pages bring their texts far sooner than downloads would. The rest come one by one."""
    calls = len(head) // limits.MAX_PAGE_SIZE + 1
    text_bytes = sum(item.size_bytes for item in head.values() if item.size_bytes <= limits.MAX_JSON_BYTES)
    waiting = dict(wanted)
    if len(wanted) > calls + text_bytes // _CALL_BYTES:
        items = every(
            client.read_memory, collection_id=pulled.collection_id, revision=pulled.revision, include_text=True
        )
        while some := list(islice(items, limits.MAX_PAGE_SIZE)):
            contents = {item.path: (item.text or "").encode() for item in some if item.path in waiting}
            # A text that was decoded from other bytes, as from UTF-16, is not the file.
            yield [
                (waiting.pop(path), content)
                for path, content in contents.items()
                if hashlib.sha256(content).hexdigest() == head[path].sha256
            ]
    yield from ([(each, None)] for each in waiting.values())


def _write_all(
    client: Client,
    folder: SyncedFolder,
    batches: Iterator[_Batch],
    total: int,
    pulled: Pulled,
    progress: Progress | None,
) -> None:
    """A batch is written whole before any of it is flushed, so that its files share the disk's flushes."""
    parents, done = set[Path](), 0
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as flushers:
        following = next(batches, None)
        while (batch := following) is not None:
            unplaced = {each.item.path: each.draft for each, _ in batch}
            try:
                drafted = [
                    each for each, content in batch if _tried(partial(_write_draft, client, content), each, pulled)
                ]
                shares = (drafted[first::_FLUSHES_AT_ONCE] for first in range(min(_FLUSHES_AT_ONCE, len(drafted))))
                flushing = flushers.map(_flush, shares)
                # The next page is fetched while the disk works.
                following = next(batches, None)
                list(flushing)
                for each in drafted:
                    if _tried(partial(_put_in_place, folder, pulled), each, pulled):
                        parents.add(each.target.parent)
                        del unplaced[each.item.path]
            finally:
                for draft in unplaced.values():
                    with suppress(OSError):
                        draft.unlink()
            done += len(batch)
            if progress:
                progress(done, total)
        # The base must not get ahead of the files, or the next push would undo what this pull brought.
        inside = {above for parent in parents for above in parent.parents if folder.root in (above, *above.parents)}
        list(flushers.map(sync_folder, parents | inside))


def _tried(step: Callable[[_Wanted], None], each: _Wanted, pulled: Pulled) -> bool:
    try:
        step(each)
    except OSError as fault:
        pulled.unwritable[each.item.path] = reason_of(fault)
        return False
    return True


def _write_draft(client: Client, content: bytes | None, each: _Wanted) -> None:
    if not each.target.parent.is_dir():
        each.target.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        client.download(each.item.blob_id, each.draft, sha256=each.item.sha256)
    else:
        each.draft.write_bytes(content)


def _flush(drafted: list[_Wanted]) -> None:
    for each in drafted:
        # Windows flushes only a file that is open for writing.
        with each.draft.open("r+b", buffering=0) as file:
            sync_descriptor(file.fileno())


def _put_in_place(folder: SyncedFolder, pulled: Pulled, each: _Wanted) -> None:
    if not each.exists:
        if os.path.lexists(each.target):
            # On macOS and Windows, this happens to the second of two notes whose paths differ only in case.
            raise FileExistsError("something else here has its name, perhaps in another case")
    # Looked at again, since the file may have been edited during the download.
    elif folder.digest(each.file) not in (None, each.base_digest):
        return _keep_both(folder, each, pulled)
    else:
        with suppress(FileNotFoundError):
            each.draft.chmod(each.target.stat().st_mode)
    each.draft.replace(each.target)
    pulled.written.append(each.item.path)


def _keep_both(folder: SyncedFolder, each: _Wanted, pulled: Pulled) -> None:
    copy = f"{each.file}.revision-{pulled.revision}"
    while os.path.lexists(folder.root / copy) and folder.digest(copy) != each.item.sha256:
        copy += "+"
    # Recorded first: a copy that a crash left unrecorded would be pushed as a new file.
    pulled.conflicts = folder.state.conflict_copies = sorted({*pulled.conflicts, copy})
    folder.save()
    each.draft.replace(folder.root / copy)
    sync_folder((folder.root / copy).parent)
