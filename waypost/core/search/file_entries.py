"""Making files and notes searchable, as mail or memory comes to refer to them.

The database holds a small file whole, and keeps the searched part of any other's text. So a passage, an erasure and a
check need no blob store, and the write that refers to a file makes it searchable at once.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, delete, exists, func, insert, select

from waypost.contract import limits
from waypost.contract.errors import too_large
from waypost.core.feed import positions
from waypost.core.files.blobs import NewFile
from waypost.core.runtime.staging import staged
from waypost.core.search import documents, indexing
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.encryption.streams import Undecryptable
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob, blobs
from waypost.store.tables.identity import Space
from waypost.store.tables.search import FileEntry, file_entries, file_texts, index_marks

_READS_AT_ONCE = 16
# By `stored_id`.
Texts = dict[str, str]

_entry = file_entries.c
_USED = select(blobs.c.blob_id).where(one_of(blobs.c.blob_id, "ids"), documents.IS_USED)
_text = {column.name: bindparam(column.name, type_=column.type) for column in file_texts.c}
_KEEP_TEXT = insert(file_texts).from_select(
    list(_text), select(*_text.values()).where(~exists().where(file_texts.c.stored_id == _text["stored_id"]))
)
_SIZES = select(*blobs.c["blob_id", "size_bytes"]).where(one_of(blobs.c.blob_id, "ids"))
_LAST_KEYS = select(
    select(func.max(_entry.key)).where(positions.between_bounds(_entry.key)).scalar_subquery(),
    select(index_marks.c.through).filter_by(shelf="files", space_number=bindparam("space_number")).scalar_subquery(),
)
_OF_FILES = select(file_entries).where(one_of(_entry.blob_id, "ids"))
_DROP_UNUSED = delete(file_entries).where(one_of(_entry.blob_id, "ids"), _entry.item_id.is_(None), _entry.is_unused)
_DROP_ENTRIES = delete(file_entries).where(one_of(_entry.key, "keys"))
_STILL_ENTERED = select(_entry.blob_id).where(_entry.blob_id == bindparam("blob_id")).limit(1)


def searched_bytes(file: Blob | NewFile) -> int:
    size = len(file.content) if isinstance(file, NewFile) else file.size_bytes
    return min(size, limits.MAX_SEARCHED_FILE_BYTES)


def bytes_to_index(tx: Transaction, blob_ids: list[str]) -> int:
    """At most, for a note or message with each of these files."""
    sizes = {row.blob_id: searched_bytes(row) for row in tx.rows(_SIZES, ids=blob_ids)} if blob_ids else {}
    return sum(sizes.get(blob_id, 0) for blob_id in blob_ids)


def require_few_repeats(files: list[Blob | NewFile]) -> None:
    """Each note is indexed by itself, so one small request could otherwise fill the disk with one file's words."""
    stored = [file for file in files if not isinstance(file, NewFile)]
    distinct = {file.blob_id: file for file in stored}.values()
    if sum(map(searched_bytes, stored)) - sum(map(searched_bytes, distinct)) > limits.MAX_REPEATED_NOTE_BYTES:
        raise too_large("The text that several items have from one file", limits.MAX_REPEATED_NOTE_BYTES, "bytes")


def read(store: BlobStore, files: Iterable[Blob]) -> Texts:
    """Of those that are in the blob store. One that is lost or damaged has no text; only an outage is a fault."""
    by_id = {file.stored_id: file for file in files if file.stored_id and file.state == "sealed"}

    def one(stored_id: str) -> str:
        try:
            return documents.text_of(store.read(stored_id, 0, searched_bytes(by_id[stored_id])))
        except Undecryptable:
            return ""
        except OSError:
            if store.size_of(stored_id) == by_id[stored_id].size_bytes:
                raise
            return ""

    with ThreadPoolExecutor(_READS_AT_ONCE) as readers:
        return dict(zip(by_id, readers.map(one, by_id), strict=True))


def stage(tx: Transaction, files: Iterable[Blob | NewFile]) -> Texts:
    """The texts that these files need at their first use. It may stage work, so call it before writing.

    One is read even if an equal file's is kept already, so that an outage tells nobody of that file.
    """
    stored = {file.blob_id: file for file in files if not isinstance(file, NewFile) and file.stored_id}
    unread = _not_yet_used(tx, stored)
    wanted = [stored[each] for each in unread]
    return staged(tx, ("texts", *unread), lambda contents: read(contents.blob_store, wanted)) if unread else {}


def _not_yet_used(tx: Transaction, blob_ids: Iterable[str]) -> list[str]:
    wanted = list(blob_ids)
    used = set(tx.scalars(_USED, ids=wanted)) if wanted else set()
    return [blob_id for blob_id in wanted if blob_id not in used]


def keep_texts(tx: Transaction, texts: Texts) -> None:
    for stored_id, text in texts.items():
        tx.run(_KEEP_TEXT, stored_id=stored_id, text=text)


def add(tx: Transaction, space_number: int, entries: Sequence[dict[str, Any]]) -> None:
    """Each gives a FileEntry's fields, but for its key."""
    if entries:
        # The last entries may have been deleted, and a key at or before the mark would never be indexed.
        candidates = tx.row(_LAST_KEYS, **positions.bounds(space_number), space_number=space_number)
        last = max(filter(None, candidates), default=positions.start(space_number))
        tx.insert_many(FileEntry, [entry | {"key": key} for key, entry in enumerate(entries, last + 1)])


def of_upload(blob_id: str) -> dict[str, Any]:
    return {"blob_id": blob_id, "is_unused": True}


def of_note(version: dict[str, Any]) -> dict[str, Any]:
    return {name: version[name] for name in ("blob_id", "collection_id", "item_id", "from_revision")}


def enter_attachments(
    tx: Transaction, space_number: int, given: list[Blob | NewFile], stored: list[Blob], texts: Texts
) -> None:
    """`stored` are the rows of the `given` files, and `texts` is what `stage` gave for them."""
    _use(tx, given, stored, texts)
    earlier_ids = {file.blob_id for file in given if not isinstance(file, NewFile)}
    entered = {each for each in earlier_ids if tx.get(FileEntry, blob_id=each, item_id=None, is_unused=False)}
    blob_ids = dict.fromkeys(file.blob_id for file in stored)
    add(tx, space_number, [{"blob_id": each} for each in blob_ids if each not in entered])


def enter_notes(
    tx: Transaction,
    space_id: str,
    versions: list[dict[str, Any]],
    given: list[Blob | NewFile],
    stored: list[Blob],
    texts: Texts,
) -> None:
    """Likewise for new rows of `item_versions`, each with its file."""
    _use(tx, given, stored, texts)
    add(tx, tx.one(Space, space_id=space_id).number, list(map(of_note, versions)))
    for file in stored:
        indexing.note_added(tx, space_id, 0, [file])


def _use(tx: Transaction, given: list[Blob | NewFile], stored: list[Blob], texts: Texts) -> None:
    new = {row.blob_id: (file, row) for file, row in zip(given, stored, strict=True) if isinstance(file, NewFile)}
    keep_texts(
        tx, texts | {row.stored_id: documents.text_of(file.content) for file, row in new.values() if row.stored_id}
    )
    if uploads := _not_yet_used(tx, (file.blob_id for file in stored if file.blob_id not in new)):
        tx.run(_DROP_UNUSED, ids=uploads)
    first_uses = {*new, *uploads}
    for file in stored:
        if file.blob_id in first_uses:
            first_uses.remove(file.blob_id)
        else:
            # Its bytes have counted in a writer's budget once, but each further use indexes them again.
            tx.bulk_bytes += searched_bytes(file) // 2


def remove_drafted(tx: Transaction, collection_id: str, revision: int, versions: Sequence[Any]) -> None:
    """Call it before the versions, each with `item_id` and `blob_id`, are taken out of a draft."""
    blob_ids = list({version.blob_id for version in versions})
    place = {"collection_id": collection_id, "from_revision": revision}
    keys = [
        entry.key
        for each in versions
        for entry in tx.find(FileEntry, blob_id=each.blob_id, item_id=each.item_id, **place)
    ]
    indexing.remove(tx, "files", keys)
    tx.run(_DROP_ENTRIES, keys=keys)
    unused = [tx.one(Blob, blob_id=each) for each in blob_ids if not tx.scalar(_STILL_ENTERED, blob_id=each)]
    if uploads := [file for file in unused if file.upload_id]:
        add(tx, tx.one(Space, space_id=uploads[0].space_id).number, [of_upload(file.blob_id) for file in uploads])


@contextmanager
def around_erasure(tx: Transaction, erased_ids: list[str], renamed_ids: Iterable[str]) -> Iterator[None]:
    """Wrap the erasure of some files, and of the names or paths of others."""
    entries = tx.rows(_OF_FILES, ids=[*erased_ids, *renamed_ids])
    with indexing.around_change(tx, "files", [entry.key for entry in entries if not entry.is_unused]):
        yield
