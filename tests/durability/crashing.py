"""The real server, which sends itself SIGKILL at the step that CRASH_AT names."""

import itertools
import os
import signal

from alembic.operations import Operations

from waypost.cli.main import main
from waypost.contract.errors import invalid
from waypost.core.files import removal
from waypost.core.obligations import succession
from waypost.core.privacy import erasing
from waypost.core.pruning import deleting
from waypost.core.removing import belonging, under_way
from waypost.core.runtime.submissions import Write
from waypost.core.search import building, indexing
from waypost.core.tasks import dependants
from waypost.service.dispatcher import Dispatcher
from waypost.store.blobs.blob_store import BlobStore
from waypost.store.postgres.engine import PostgresEngine
from waypost.store.sqlite.engine import SqliteEngine
from waypost.store.sqlite.upkeep import SqliteUpkeep
from waypost.store.tables.mail import Message


def crash(owner, method, when=lambda *_: True, *, after=False):
    original = getattr(owner, method)

    def crashing(*arguments, **options):
        if not when(*arguments):
            return original(*arguments, **options)
        if after:
            original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, method, crashing)


def holds_a_notice(_engine, tx):
    return tx.unindexed and any(message.subject.startswith("Overdue") for message in tx.find(Message))


def is_second_call(*_, calls=itertools.count(1)):  # noqa: B008
    return next(calls) == 2


def reserve_after_a_twin(write, tx, reserve=Write.reserve):
    reserve(Write(write.principal, write.operation, write.rule, write.request), tx)
    reserve(write, tx)


def refuse_once_prepared(write, tx, commit=Write.commit, **options):
    result = commit(write, tx, **options)
    if write.attempt.saved_blob_ids:
        raise invalid("Refused at the last moment.")
    return result


match os.environ["CRASH_AT"]:
    case "reserved":
        crash(BlobStore, "save_all")
    case "reserved, with a file stored":
        crash(BlobStore, "save_all", after=True)
    case "reserved by a twin, with a file stored":
        Write.reserve = reserve_after_a_twin
        # A server may save a marker of its own as it starts.
        crash(BlobStore, "save_all", lambda _store, files: min(files).startswith("blb_"), after=True)
    case "refused, with a file stored":
        Write.commit = refuse_once_prepared
        crash(Dispatcher, "drop_unused_files")
    case "prepared":
        crash(Write, "commit", lambda write, _tx: write.attempt.saved_blob_ids)
    case "committed":
        crash(Dispatcher, "drop_unused_files")
    case "before the notice commits" | "after the notice commits" as step:
        for engine in (SqliteEngine, PostgresEngine):
            crash(engine, "commit", holds_a_notice, after=step.startswith("after"))
    case "a move's second step":
        crash(succession, "_hand_on", is_second_call)
    case "a review's second step":
        crash(dependants, "continue_review", is_second_call)
    case "nowhere, but no review goes on":
        dependants.unfinished_reviews = lambda _tx: []
    case "halfway through the migrations":
        crash(Operations, "drop_table", lambda _op, table: table == "obligations", after=True)
        crash(Operations, "drop_constraint", after=True)
    case "before compacting":
        crash(SqliteUpkeep, "compact")
    case "the index's first files":
        crash(building, "_index")
    case "the index's first batch":
        crash(indexing, "write", is_second_call, after=True)
    case "between an erasure's steps":
        crash(erasing, "_step", is_second_call)
    case "a Space's mail":
        crash(deleting, "delete_messages", is_second_call)
    case "a Space's other rows":
        crash(belonging, "_deletion", lambda name: name == "tokens")
    case "a Collection's revisions":
        crash(deleting, "delete_revisions", is_second_call)
    case "a Collection's notes":
        crash(deleting, "delete_versions", is_second_call)
    case "never, with no removal going on":
        under_way.by_id = lambda _tx: {}
    case "before an erasure's files go":
        crash(removal, "delete_stored", lambda _store, stored_ids: stored_ids)
main()
