"""Removing an upload that a rule has matched. It was stored before any rule could see what it was for.

As in an erasure, the write's own transaction notes what is left to do, and `finish` does it before the answer.
"""

import logging
from functools import partial

from waypost.contract.errors import WaypostError
from waypost.core.files import blobs, removal
from waypost.core.identity import spaces
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, notices
from waypost.core.memory import drafts
from waypost.core.privacy import stored_answers
from waypost.core.runtime import server_values
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.staging import Attempt
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.blobs import Blob

log = logging.getLogger(__name__)

_UNFINISHED = "discard"
_TOLD_OF = "told_of_"
# Smaller than any row of a file that is stored. SQLite changes a row that shrinks where it lies, and so leaves no old
# copy of it, or of its neighbours, that only rewriting the database would remove.
_EMPTIED = {"filename": None, "content_type": "", "sha256": ""}


class Matched:
    """The stored files in which one write's rules found something."""

    def __init__(self) -> None:
        self.files: dict[str, Blob] = {}
        # Where the match may be in the database too: in the file's row, and in its upload's stored answers.
        self.in_row: set[str] = set()
        self.in_answers: set[str] = set()

    def add(self, blob: Blob, *, in_name: bool, in_type: bool) -> None:
        self.files[blob.blob_id] = blob
        if in_name or in_type:
            self.in_row.add(blob.blob_id)
        if in_type:
            self.in_answers.add(blob.blob_id)

    def fates(self, tx: Transaction) -> str:
        """Sentences for the refusal's message, which say whether each file is removed or stays."""
        return "".join(
            f" The file {blob_id} stays, since earlier mail or memory refers to it, and the owner is told."
            if blobs.is_in_use(tx, blob_id)
            else f" The upload {blob_id} is removed."
            for blob_id in self.files
        )

    def discard(self, tx: Transaction, writer: Principal, attempt: Attempt, copies: dict[str, Blob]) -> None:
        """Remove the files that nothing uses. If one has a redacted copy, its id refers to that copy from now on."""
        removed: list[str] = []
        in_database: list[str] = []
        for blob_id, blob in self.files.items():
            if blobs.is_in_use(tx, blob_id):
                _tell_owner(tx, writer, blob_id)
                continue
            copy_id = copies[blob_id].blob_id if blob_id in copies else None
            state = "replaced" if copy_id else "blocked"
            if tx.get(Blob, blob_id=blob_id, state="sealed"):
                had_rows = removal.remove(tx, [blob_id], state=state, replaced_by_id=copy_id, **_EMPTIED)
                removed.append(blob_id)
                if had_rows or blob_id in self.in_row:
                    in_database.append(blob_id)
                drafts.abandon_referring_to(tx, blob_id)
                if copy_id and blob.actor_id != writer.actor_id:
                    tx.update(Blob, {"blob_id": copy_id}, actor_id=blob.actor_id)
                if blob_id in self.in_answers:
                    stored_answers.forget_upload(tx, blob)
        if removed:
            name = clock.new_id(_UNFINISHED)
            server_values.put(tx, name, to_json({"space_id": writer.space_id, "rows": in_database}))
            attempt.afterwards.append(partial(_finish_or_leave, name=name))


def forget_file(tx: Transaction, blob_id: str) -> None:
    """For a file that is deleted: drop the note that the owner was told of it."""
    server_values.put(tx, _TOLD_OF + blob_id, None)


def _tell_owner(tx: Transaction, writer: Principal, blob_id: str) -> None:
    """Once for each file, however often it is tried."""
    if server_values.get(tx, told := _TOLD_OF + blob_id):
        return
    server_values.put(tx, told, tx.now)
    handle = addressing.by_id(tx, writer.space_id, writer.actor_id).handle
    notices.send(
        tx,
        spaces.get(tx, writer.space_id),
        writer.owner_id,
        "original_kept",
        "A file that a privacy rule matches is still stored",
        f"A privacy rule matched a file that @{handle} tried to pass on. Earlier mail or memory refers to it, so it "
        f"stays as it is. To remove it, run: waypost erase {blob_id} --reason TEXT",
        blob_id=blob_id,
        handle=handle,
    )


def unfinished(tx: Transaction) -> dict[str, str]:
    return server_values.starting_with(tx, f"{_UNFINISHED}_")


async def finish(store: Store, name: str) -> None:
    note = from_json(await store.read(partial(server_values.get, name=name), quick=True))
    if note is None:
        return
    await removal.finish(store)
    if note["rows"]:
        await store.scrub_files(note["rows"])
    await store.write(partial(server_values.put, name=name, value=None), note["space_id"], quick=True)


async def _finish_or_leave(store: Store, name: str) -> None:
    """The write has its outcome whatever happens here, and jobs/erasing.py tries again."""
    try:
        await finish(store, name)
    except WaypostError as error:
        log.warning("An upload that a privacy rule matched can't be read, but is not yet off the disk: %s", error.code)
