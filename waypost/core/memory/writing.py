"""Putting planned changes into the rows of a Collection's next revision."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import bindparam, update

from waypost.core.files.blobs import NewFile
from waypost.core.memory import items
from waypost.core.memory.changes import Changes, Upsert
from waypost.core.search import file_entries
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob
from waypost.store.tables.memory import Collection, ItemVersion, item_versions

# An item to write, or the version of one to delete.
Change = Upsert | ItemVersion

_SUPERSEDE = (
    update(item_versions)
    .where(
        *(item_versions.c[name] == bindparam(f"old_{name}") for name in ("collection_id", "item_id", "from_revision"))
    )
    .values(until_revision=bindparam("revision"))
)


class Plan(NamedTuple):
    changes: Changes
    # The Collection's counts after them.
    counts: dict[str, int]


def each_change(planned: Changes) -> Iterator[Change]:
    return chain(planned.upserts, planned.deletions)


def files(changes: Iterable[Change]) -> list[Blob | NewFile]:
    return [change.file for change in changes if isinstance(change, Upsert)]


def new_files(planned: Changes) -> list[NewFile]:
    return [file for file in files(planned.upserts) if isinstance(file, NewFile)]


def size_of(change: Change) -> int:
    """Its searched text, and the metadata of its row and of the row that it supersedes, which is written anew."""
    metadata_bytes = sum(len(row.metadata_json) for row in (change, _superseded(change)) if row)
    return metadata_bytes + sum(map(file_entries.searched_bytes, files([change])))


def _superseded(change: Change) -> ItemVersion | None:
    return change.replaces if isinstance(change, Upsert) else change


def write(
    tx: Transaction, collection: Collection, changes: list[Change], stored: Iterator[Blob], texts: file_entries.Texts
) -> None:
    """`stored` gives the new files among these changes, in their order, and `texts` has the other files' texts."""
    collection_id, revision = collection.collection_id, collection.current_revision + 1

    given = files(changes)
    held = [next(stored) if isinstance(file, NewFile) else file for file in given]
    each_held = iter(held)

    def row(change: Change) -> dict[str, Any]:
        file = next(each_held) if isinstance(change, Upsert) else change
        return {
            "collection_id": collection_id,
            "item_id": change.item_id,
            "from_revision": revision,
            "deleted": not isinstance(change, Upsert),
            "path": change.path,
            "plain_path_digest": items.plain_path_digest(change.path),
            "blob_id": file.blob_id,
            "sha256": file.sha256,
            "size_bytes": file.size_bytes,
            "metadata_json": change.metadata_json,
        }

    tx.run_many(
        _SUPERSEDE,
        [
            {
                "old_collection_id": collection_id,
                "old_item_id": old.item_id,
                "old_from_revision": old.from_revision,
                "revision": revision,
            }
            for old in map(_superseded, changes)
            if old
        ],
    )
    rows = list(map(row, changes))
    tx.insert_many(ItemVersion, rows)
    file_entries.enter_notes(
        tx, collection.space_id, [each for each in rows if not each["deleted"]], given, held, texts
    )
