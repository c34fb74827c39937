"""A check of the database, its derived values, the search index and every file. It changes nothing."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel
from sqlalchemy import func, select

from waypost.core.mail import reindexing
from waypost.core.privacy import erasure
from waypost.core.runtime import consistency
from waypost.maintenance.reading import Progress, Snapshot, snapshot_of
from waypost.settings import Settings, SetupError
from waypost.store import migrations
from waypost.store.tables.mail import messages

_MOST_FAULTS = 200


class Checked(BaseModel):
    messages: int = 0
    files: int = 0
    faults: list[str] = []


def check(settings: Settings, progress: Progress | None = None) -> Checked:
    with snapshot_of(settings) as snapshot:
        upkeep, tx = snapshot.upkeep, snapshot.tx
        if snapshot.revision != migrations.known_revisions()[0]:
            raise SetupError("This store is of an older Waypost. Start `waypost serve` once to upgrade it, then check.")
        # What comes after would only stumble over the same damage.
        if damage := list(islice(upkeep.damage(tx), _MOST_FAULTS)):
            return Checked(faults=damage)
        checked = Checked(messages=tx.scalar(select(func.count()).select_from(messages)))
        checked.faults += islice(consistency.faults(tx), _MOST_FAULTS)
        # The index is compared with the tables, which must be sound for that.
        if not checked.faults:
            checked.faults += islice(upkeep.search_faults(tx, reindexing.all_documents(tx)), _MOST_FAULTS)
        checked.faults += _file_faults(snapshot, checked, progress)
        if erasure.unfinished(tx):
            checked.faults.append("An erasure is not yet off the disk. A running server finishes it by itself.")
        return checked


def _file_faults(snapshot: Snapshot, checked: Checked, progress: Progress | None) -> Iterator[str]:
    for file in snapshot.files(progress):
        checked.files += 1
        digest = snapshot.blobs.digest_of(file.blob_id)
        if digest != file.sha256 and not snapshot.was_removed_since(file):
            yield f"The file {file.blob_id} {'does not have its SHA-256' if digest else 'is missing'}."
