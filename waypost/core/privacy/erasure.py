"""Erasing content for good. Ids, receipts and an audit entry stay.

The tables change in one transaction, which also notes what is left to do. `finish` then removes the files and
what the database keeps of old rows, and drops the note last, so that a crash in between is finished later.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select, update

from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.operations import agent, owner
from waypost.contract.owner.provisioning import Erase, Erased
from waypost.core.identity.callers import Admin
from waypost.core.mail import messages, reindexing
from waypost.core.privacy import columns
from waypost.core.privacy.columns import ERASED
from waypost.core.privacy.matching import REDACTED
from waypost.core.runtime import server_values
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import mail, metadata, server
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message, MessageAttachment, Obligation
from waypost.store.tables.records import IS_NOT_A_SEND, Submission, submissions

_UNFINISHED = "erasure"
_NOTE = "Backups, and copies that agents have already collected, are beyond its reach: if it was a secret, change it."

_NOTES_OF_UNFINISHED = select(server.server_values).where(server.server_values.c.name.startswith(f"{_UNFINISHED}_"))
_message, _obligation = mail.messages.c, mail.obligations.c
_in_thread = _message.thread_id == bindparam("thread_id")
_REPLIES = (
    select(*_message["message_id", "position", "in_reply_to", "subject"])
    .where(_in_thread, _message.in_reply_to.is_not(None))
    .order_by(_message.position)
)
_MOVES = (
    select(_message.message_id, _obligation.closed_by_message_id)
    .where(_in_thread, _obligation.position == _message.position, _obligation.status == "moved")
    .order_by(_message.position)
)
# The only results that quote a subject or a file's name.
_ENDINGS = select(submissions).where(
    submissions.c.space_id == bindparam("space_id"),
    IS_NOT_A_SEND,
    (submissions.c.operation == agent.COMPLETE.name) | (submissions.c.operation == agent.REVISE.name),
    one_of(submissions.c.resource_id, "obligation_ids"),
)


def unfinished(tx: Transaction) -> dict[str, list[str]]:
    """Each erasure's note, with the files that it has yet to remove."""
    return {fact.name: fact.value.split() for fact in tx.rows(_NOTES_OF_UNFINISHED)}


async def finish(store: Store) -> None:
    notes = await store.read(unfinished, quick=True)
    if not notes:
        return
    try:
        for blob_id in (blob_id for blob_ids in notes.values() for blob_id in blob_ids):
            await store.with_files(lambda blobs, blob_id=blob_id: blobs.delete(blob_id))
        await store.scrub()
        await store.write(partial(_drop_notes, names=list(notes)), None, quick=True)
    except WaypostError:
        raise WaypostError(
            Code.STORAGE_UNAVAILABLE,
            "Nobody can read the content any more, but it is not yet off the disk: the storage is full, out of reach, "
            "or held by a backup. The server keeps trying; erase it again later to see that it is done.",
        ) from None


def _drop_notes(tx: Transaction, names: list[str]) -> None:
    for name in names:
        server_values.put(tx, name, None)


@writes(owner.ERASE, quick=False, afterwards=finish)
def erase(tx: Transaction, _admin: Admin, request: Erase) -> Erased:
    if request.message_id and not request.blob_id:
        doomed = _with_copies(tx, messages.in_space(tx, request.space_id, request.message_id))
        blob_ids = list(dict.fromkeys(blob_id for message in doomed for blob_id in message.attachment_ids.split()))
    elif request.blob_id and not request.message_id:
        if tx.get(Blob, blob_id=request.blob_id, space_id=request.space_id) is None:
            raise not_found("file")
        doomed, blob_ids = [], [request.blob_id]
    else:
        raise invalid("Give one of `message_id` and `blob_id`.")

    subjects = _inherited_subjects(tx, doomed)
    holders = [row.position for blob_id in blob_ids for row in tx.find(MessageAttachment, blob_id=blob_id)]
    touched = {*subjects, *holders, *(message.position for message in doomed)}
    _unindex(tx, touched)
    for position, subject in subjects.items():
        tx.update(Message, {"position": position}, subject=subject)
    for message in doomed:
        _blank(tx, message)
    for blob_id in blob_ids:
        tx.update(Blob, {"blob_id": blob_id}, state="erased", expires_at=None, **columns.blanks("blobs"))
    tx.documents += [reindexing.document_of(tx, tx.one(Message, position=position)) for position in sorted(touched)]
    _rewrite_results(tx, request.space_id, touched, blob_ids)
    server_values.put(tx, clock.new_id(_UNFINISHED), " ".join(blob_ids))
    note = f"{_NOTE} {tx.engine.beyond_scrubbing}".strip()
    return Erased(message_ids=[message.message_id for message in doomed], blob_ids=blob_ids, note=note)


def _with_copies(tx: Transaction, message: Message) -> list[Message]:
    """A moved backlog holds copies, and copies of copies. Any of them stands for all."""
    originals: dict[str, Any] = {}
    for source_id, copy_id in tx.rows(_MOVES, thread_id=message.thread_id):
        originals[copy_id] = originals.get(source_id, source_id)
    original_id = originals.get(message.message_id, message.message_id)
    copy_ids = [copy_id for copy_id, source_id in originals.items() if source_id == original_id]
    return [tx.one(Message, message_id=message_id) for message_id in (original_id, *copy_ids)]


def _inherited_subjects(tx: Transaction, doomed: list[Message]) -> dict[int, str]:
    """New subjects, by position, for the replies that took theirs from these messages or from each other."""
    passed_on = {message.message_id: message.subject for message in doomed}
    subjects: dict[int, str] = {}
    for reply in tx.rows(_REPLIES, thread_id=doomed[0].thread_id) if doomed else []:
        if reply.in_reply_to in passed_on and _inherits(reply.subject, passed_on[reply.in_reply_to]):
            passed_on[reply.message_id] = reply.subject
            subjects[reply.position] = messages.reply_subject(ERASED)
    return subjects


def _inherits(subject: str, original: str) -> bool:
    usual = messages.reply_subject(original)
    if REDACTED in subject:
        # A privacy rule has since taken out parts of it.
        return all(part in usual for part in subject.split(REDACTED))
    return subject == usual or (bool(original) and subject.endswith(original))


def _unindex(tx: Transaction, positions: set[int]) -> None:
    """Before the rows change, since it takes the words as they were indexed."""
    not_yet_indexed = {document.position for document in tx.documents}
    tx.documents[:] = [document for document in tx.documents if document.position not in positions]
    for position in sorted(positions - not_yet_indexed):
        tx.engine.unindex(tx, reindexing.document_of(tx, tx.one(Message, position=position)))


def _blank(tx: Transaction, message: Message) -> None:
    """The message's own row, and every other row of content that is kept by its position."""
    for name in columns.CONTENT:
        table = metadata.tables[name]
        if "position" in table.c:
            tx.run(update(table).where(table.c.position == message.position).values(columns.blanks(name)))
    tx.update(Message, {"position": message.position}, erased_at=message.erased_at or tx.now)


def _rewrite_results(tx: Transaction, space_id: str, positions: Iterable[int], blob_ids: list[str]) -> None:
    """A stored result quotes the subject of the message that asked, and the name of a file in the one that answered."""
    answers = messages.heads_at(tx, positions)
    asked = messages.heads_by_id(tx, space_id, [head.in_reply_to for head in answers.values() if head.in_reply_to])
    subjects = {
        obligation.obligation_id: head.subject
        for head in (*answers.values(), *asked.values())
        for obligation in tx.find(Obligation, position=head.position)
    }
    for submission in tx.rows(_ENDINGS, space_id=space_id, obligation_ids=list(subjects)):
        outcome: dict[str, Any] = from_json(submission.outcome) | {"subject": subjects[submission.resource_id]}
        if outcome["result"] and outcome["result"]["blob_id"] in blob_ids:
            outcome["result"]["filename"] = None
        key = {"space_id": space_id, "submission_id": submission.submission_id}
        tx.update(Submission, key, outcome=to_json(outcome))
