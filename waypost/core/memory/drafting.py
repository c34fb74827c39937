"""A large publication, which must hold up no other writer.

It is planned in a read transaction, and its rows are written in short steps, as a draft that no reader sees. The
handler's own transaction then checks everything afresh, and makes the draft the next revision.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from waypost.contract.errors import Code, WaypostError
from waypost.core.files import blobs, new_files
from waypost.core.files.blobs import NewFile
from waypost.core.identity import access
from waypost.core.identity.callers import Principal
from waypost.core.memory import drafts, writing
from waypost.core.memory.changes import Changes, Upsert
from waypost.core.memory.writing import Change, Plan
from waypost.core.runtime.staging import Attempt, awaited
from waypost.core.runtime.submissions import PENDING
from waypost.core.search import file_entries
from waypost.store import clock
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables.memory import Collection, Draft
from waypost.store.tables.records import Submission

_KEY = "drafting"


class _Outdated(WaypostError):
    def __init__(self) -> None:
        super().__init__(Code.SUBMISSION_PENDING, "The plan no longer holds.")


class Drafting:
    """One try at it. If anything that its plan rests on changes, the next run of the handler begins another."""

    def __init__(self, tx: Transaction, writer: Principal, collection: Collection, earlier: "Drafting | None") -> None:
        self._attempt: Attempt = tx.attempt
        self._writer = writer
        self._collection = collection
        self._id = clock.new_id("drf")
        self._last_erasure = drafts.last_erasure(tx, writer.space_id)
        self._earlier_draft: Draft | None = earlier._draft if earlier else None
        self._draft: Draft | None = None
        self._submission_id = ""
        self._stored_ids: new_files.StoredIds = {}
        self._is_outdated = False
        if earlier:
            self._attempt.outcomes.pop(("plan", earlier._id), None)

    @classmethod
    def of(cls, tx: Transaction, writer: Principal, collection: Collection) -> "Drafting":
        outcomes = tx.attempt.outcomes
        earlier: Drafting | None = outcomes.get(_KEY)
        # The name in a request may have come to mean another Collection.
        if earlier is None or earlier._collection.collection_id != collection.collection_id or not earlier._holds(tx):
            outcomes[_KEY] = cls(tx, writer, collection, earlier)
        return outcomes[_KEY]

    def plan(self, tx: Transaction, make: Callable[[Transaction], Plan]) -> Plan:
        def read(reading: Transaction) -> Plan | None:
            if not self._holds(reading):
                raise _Outdated
            return None if drafts.of(reading, self._collection.collection_id) else make(reading)

        async def job(store: Store) -> Plan | None:
            if self._earlier_draft:
                await drafts.clear(store, self._earlier_draft)
            with suppress(_Outdated):
                while True:
                    await drafts.until_none(store, self._collection.collection_id)
                    if plan := await store.read_at_length(read):
                        return plan
            self._is_outdated = True
            return None

        plan = awaited(tx, ("plan", self._id), job)
        assert plan, "An outdated try is never asked again"
        return plan

    def write(self, tx: Transaction, planned: Changes) -> None:
        """Once it returns, the rows are in place, and this transaction must add their revision."""
        awaited(tx, ("write", self._id), partial(self._write, planned=planned), reserves=True)
        tx.delete(Draft, collection_id=self._collection.collection_id)

    def _holds(self, tx: Transaction) -> bool:
        collection_id, space_id = self._collection.collection_id, self._writer.space_id
        if self._is_outdated or drafts.last_erasure(tx, space_id) != self._last_erasure:
            return False
        if self._draft and not tx.get(Draft, collection_id=collection_id, draft_id=self._id, abandoned=False):
            return False
        if self._submission_id:
            # A concurrent retry may have ended the submission, and then deleted the bytes stored under its id.
            submission = tx.get(Submission, space_id=space_id, submission_id=self._submission_id)
            if submission is None or submission.state not in PENDING:
                return False
        return bool(tx.get(Collection, collection_id=collection_id, current_revision=self._collection.current_revision))

    async def _write(self, store: Store, planned: Changes) -> None:
        self._submission_id, space_id = self._attempt.submission_id, self._writer.space_id
        # The large files come first: they take longest, and the Collection stays open to others meanwhile.
        files = writing.new_files(planned)
        planned_files = await store.read_at_length(lambda tx: new_files.plan(tx, space_id, self._submission_id, files))
        save = partial(new_files.save_large, attempt=self._attempt, planned=planned_files)
        self._stored_ids = await store.with_files(save)
        unwritten = iter(planned_files)
        try:
            while not (draft := await store.write(self._open, space_id, quick=True)):
                await drafts.until_none(store, self._collection.collection_id)
            self._draft = draft
            self._attempt.afterwards.append(partial(drafts.clear_or_leave, draft=draft))
            for step in walking.helpings(writing.each_change(planned), writing.size_of, drafts.STEP_ITEMS):
                new = [next(unwritten) for each in step if isinstance(each, Upsert) and isinstance(each.file, NewFile)]
                stored = [file for file in writing.files(step) if not isinstance(file, NewFile)]
                texts = await store.with_files(lambda _, stored=stored: file_entries.read(store.blobs, stored))
                self._attempt.file_bytes += await store.write(
                    partial(self._step, step=step, new=new, texts=texts), space_id
                )
                await store.search_backlog.wait_if_long(space_id)
        except _Outdated:
            self._is_outdated = True

    def _open(self, tx: Transaction) -> Draft | None:
        self._require_current(tx)
        collection_id = self._collection.collection_id
        if drafts.of(tx, collection_id):
            return None
        tx.insert(
            Draft,
            collection_id=collection_id,
            draft_id=self._id,
            space_id=self._writer.space_id,
            revision=self._collection.current_revision + 1,
            file_prefix=new_files.prefix_of(self._submission_id),
            touched_at=tx.now,
        )
        return drafts.of(tx, collection_id)

    def _step(
        self, tx: Transaction, step: list[Change], new: list[new_files.Planned], texts: file_entries.Texts
    ) -> int:
        """How many bytes it wrote."""
        self._require_current(tx)
        # A rule may have removed an upload since the plan was made, and the sweeper the bytes that were just stored.
        expected = {file.blob_id: file.state for file in writing.files(step) if not isinstance(file, NewFile)}
        if blobs.states(tx, list(expected)) != expected or not new_files.still_holds(tx, new, self._stored_ids):
            raise _Outdated
        before = tx.bytes_written
        tx.update(Draft, {"collection_id": self._collection.collection_id}, touched_at=tx.now)
        writing.write(
            tx, self._collection, step, iter(new_files.insert(tx, self._writer, new, self._stored_ids)), texts
        )
        return tx.bytes_written - before

    def _require_current(self, tx: Transaction) -> None:
        access.recheck(tx, self._writer)
        if not self._holds(tx):
            raise _Outdated
