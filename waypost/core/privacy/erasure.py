"""Erasing content for good. Ids, receipts and an audit entry stay.

The tables change in one transaction, which also notes what is left to do. `finish` then removes the files and
what the database keeps of old rows, and drops the note last, so that a crash in between is finished later.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sqlalchemy import bindparam, select, update

from waypost.contract.errors import Code, WaypostError, invalid, not_found
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import Erase, Erased
from waypost.core.files import blobs, removal
from waypost.core.identity.callers import Admin
from waypost.core.mail import forwarding, messages
from waypost.core.memory import drafts
from waypost.core.privacy import columns, copies, stored_answers
from waypost.core.privacy.columns import ERASED
from waypost.core.privacy.matching import REDACTED
from waypost.core.runtime import server_values
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.rules import writes
from waypost.core.search import file_entries, indexing
from waypost.core.tasks import reservations
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.store import Store
from waypost.store.tables import mail, metadata
from waypost.store.tables.blobs import Blob, small_files
from waypost.store.tables.mail import Message, MessageAttachment, Obligation
from waypost.store.tables.memory import ItemVersion
from waypost.store.tables.receipts import Wake, WokenMessage
from waypost.store.tables.teamwork import TaskNote

_UNFINISHED = "erasure"
_NOTE = "Backups, and copies that agents have already collected, are beyond its reach: if it was a secret, change it."

_PATH_KEY = ("collection_id", "item_id", "path")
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
    .where(_obligation.closed_by_message_id.is_not(None))
    .order_by(_message.position)
)
_QUOTING = select(mail.messages).where(mail.QUOTES_SOMETHING, _message.quoted_id == bindparam("quoted_id"))


def unfinished(tx: Transaction) -> list[str]:
    """The name of each erasure's note."""
    return list(server_values.starting_with(tx, f"{_UNFINISHED}_"))


async def finish(store: Store) -> None:
    notes = await store.read(unfinished, quick=True)
    if not notes:
        return
    try:
        await drafts.clear_dead(store)
        await removal.finish(store)
        if not await store.scrub([*columns.CONTENT, *columns.QUOTES, small_files.name]):
            raise WaypostError(Code.STORAGE_UNAVAILABLE, "")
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


@writes(owner.ERASE, quick=False, afterwards=lambda after: finish(after.store))
def erase(tx: Transaction, _admin: Admin, request: Erase) -> Erased:
    doomed, files, wakes = _named(tx, request)
    doomed, files = _with_all_that_repeats(tx, doomed, files)
    wake_ids = {row.wake_id for message in doomed for row in tx.find(WokenMessage, position=message.position)}
    wakes += [tx.one(Wake, wake_id=wake_id) for wake_id in sorted(wake_ids)]
    notes = _notes_holding(tx, files)
    files = _unique([*files, *(tx.one(Blob, blob_id=note.blob_id) for note in notes)])
    found = copies.find(tx, request.space_id, files, notes, request.with_paths)
    files = removal.with_twins(tx, [*files, *(tx.one(Blob, blob_id=blob_id) for blob_id in found.blob_ids)])
    blob_ids = [file.blob_id for file in files]
    misnamed = [note for key in found.paths for note in tx.find(ItemVersion, **dict(zip(_PATH_KEY, key, strict=True)))]
    # A note's file is named after its path.
    nameless_ids = {note.blob_id for note in misnamed}

    subjects = _inherited_subjects(tx, doomed)
    holders = [row.position for each in {*blob_ids, *nameless_ids} for row in tx.find(MessageAttachment, blob_id=each)]
    touched = {*subjects, *holders, *(message.position for message in doomed)}
    with indexing.around_change(tx, "mail", touched), file_entries.around_erasure(tx, blob_ids, nameless_ids):
        for position, values in subjects.items():
            tx.update(Message, {"position": position}, **values)
        for message in doomed:
            _blank(tx, message)
        answers = _blank_files(tx, files, nameless_ids) | _blank_wakes(tx, wakes)
        _blank_notes(tx, notes, misnamed)
    reservations.erase(tx, request.space_id, request.reserved_path)

    woken = [head.position for wake in wakes for head in _heads(tx, request.space_id, wake.message_ids.split())]
    stored_answers.rewrite(tx, answers | _subjects_now(tx, request.space_id, {*touched, *woken}))
    stored_answers.forget_bad_manifests(tx, request.space_id, list({file.actor_id for file in files}))
    drafts.note_erasure(tx, request.space_id)
    server_values.put(tx, clock.new_id(_UNFINISHED), tx.now)
    return Erased(
        message_ids=[message.message_id for message in doomed],
        blob_ids=blob_ids,
        wake_ids=[wake.wake_id for wake in wakes],
        note=_what_stays(tx, notes, found),
    )


def _named(tx: Transaction, request: Erase) -> tuple[list[Message], list[Blob], list[Wake]]:
    if sum(map(bool, (request.message_id, request.blob_id, request.wake_id, request.reserved_path))) != 1:
        raise invalid("Give one of `message_id`, `blob_id`, `wake_id` and `reserved_path`.")
    if request.message_id:
        message = messages.in_space(tx, request.space_id, request.message_id)
        return [message], messages.attached(tx, message), []
    if request.blob_id:
        file = blobs.find(tx, request.blob_id)
        if file is None or file.space_id != request.space_id:
            raise not_found("file")
        return [], [file], []
    if request.reserved_path:
        return [], [], []
    if wake := tx.get(Wake, wake_id=request.wake_id, space_id=request.space_id):
        return [], [], [wake]
    raise not_found("wake")


def _with_all_that_repeats(
    tx: Transaction, doomed: list[Message], files: list[Blob]
) -> tuple[list[Message], list[Blob]]:
    """A message that quotes one of the files may have further files, whose bytes others have too."""
    while True:
        files = removal.with_twins(tx, files)
        doomed = _with_quoting(tx, doomed, [file.blob_id for file in files])
        more = _unique([*files, *(file for message in doomed for file in messages.attached(tx, message))])
        if len(more) == len(files):
            return doomed, files
        files = more


def _unique(files: list[Blob]) -> list[Blob]:
    return list({file.blob_id: file for file in files}.values())


def _notes_holding(tx: Transaction, files: list[Blob]) -> list[ItemVersion]:
    """With their other versions that have the same bytes: a move, or new metadata, may store a note anew."""
    holding = [note for file in files for note in tx.find(ItemVersion, blob_id=file.blob_id)]
    keys = {(note.collection_id, note.item_id, note.sha256) for note in holding}
    return [
        note
        for collection_id, item_id, sha256 in sorted(keys)
        for note in tx.find(ItemVersion, collection_id=collection_id, item_id=item_id, sha256=sha256)
    ]


def _blank_files(tx: Transaction, files: list[Blob], nameless_ids: set[str]) -> stored_answers.Changes:
    answers: stored_answers.Changes = {blob_id: {"filename": None} for blob_id in nameless_ids}
    for blob_id in nameless_ids:
        tx.update(Blob, {"blob_id": blob_id}, filename=None)
    removal.remove(tx, [file.blob_id for file in files], state="erased", expires_at=None, **columns.blanks("blobs"))
    for file in files:
        for each in (file, *tx.find(Blob, space_id=file.space_id, state="replaced", replaced_by_id=file.blob_id)):
            answers |= stored_answers.of_file(each)
    return answers


def _blank_wakes(tx: Transaction, wakes: list[Wake]) -> stored_answers.Changes:
    for wake in wakes:
        tx.update(Wake, {"wake_id": wake.wake_id}, **columns.blanks("wakes"))
    return {wake.wake_id: columns.blanks("wakes") for wake in wakes}


def _blank_notes(tx: Transaction, notes: list[ItemVersion], misnamed: list[ItemVersion]) -> None:
    """Only the `misnamed` notes lose their paths, since agents find notes by path. Each gets its id, to stay unique."""
    blanks = columns.blanks("item_versions")
    path = blanks.pop("path")
    for note in notes:
        tx.update(ItemVersion, _key_of(note), **blanks)
    for note in misnamed:
        tx.update(ItemVersion, _key_of(note), path=f"{path} {note.item_id}", plain_path_digest=None)


def _key_of(note: ItemVersion) -> dict[str, Any]:
    return {"collection_id": note.collection_id, "item_id": note.item_id, "from_revision": note.from_revision}


def _what_stays(tx: Transaction, notes: list[ItemVersion], found: copies.Copies) -> str:
    sentences = [
        f"The original of a redacted file stays, since other mail or memory refers to it: erase {blob_id} too."
        for blob_id in dict.fromkeys(found.kept_ids)
    ]
    if notes:
        sentences.append("A note's versions with other text are files of their own, and stay.")
    if any((note.collection_id, note.item_id, note.path) not in found.paths for note in notes):
        sentences.append("Its path stays, unless you erase it again with `with_paths` (--with-paths).")
    return " ".join([*sentences, _NOTE, tx.engine.beyond_scrubbing]).strip()


def _with_quoting(tx: Transaction, named: list[Message], blob_ids: list[str]) -> list[Message]:
    """With every message that repeats one of these or one of these files, however often it was passed on."""
    found: dict[str, Message] = {}
    waiting = [*named, *(each for blob_id in blob_ids for each in tx.rows(_QUOTING, quoted_id=blob_id))]
    for message in waiting:
        for each in _with_copies(tx, message) if message.message_id not in found else []:
            found[each.message_id] = each
            waiting += tx.rows(_QUOTING, quoted_id=each.message_id)
    return list(found.values())


def _with_copies(tx: Transaction, message: Message) -> list[Message]:
    """The original of this message and all the copies that moves have made of it, since erasing one must erase all."""
    originals: dict[str, Any] = {}
    for source_id, copy_id in tx.rows(_MOVES, thread_id=message.thread_id):
        originals[copy_id] = originals.get(source_id, source_id)
    original_id = originals.get(message.message_id, message.message_id)
    copy_ids = [copy_id for copy_id, source_id in originals.items() if source_id == original_id]
    return [tx.one(Message, message_id=message_id) for message_id in (original_id, *copy_ids)]


def _inherited_subjects(tx: Transaction, doomed: list[Message]) -> dict[int, dict[str, str]]:
    """New values, by position, for the replies that took their subject from these messages, and for their forwards."""
    passed_on = {message.message_id: message.subject for message in doomed}
    changes: dict[int, dict[str, str]] = defaultdict(dict)

    def takes_subject(message: Message, source_id: str | None, derive: Callable[[str], str]) -> bool:
        is_new = source_id in passed_on and message.message_id not in passed_on
        if not (is_new and source_id and _inherits(message.subject, passed_on[source_id], derive)):
            return False
        passed_on[message.message_id] = message.subject
        changes[message.position]["subject"] = derive(ERASED)
        return True

    thread_ids = {message.thread_id for message in doomed}
    while thread_ids:
        replies = (reply for thread_id in thread_ids for reply in tx.rows(_REPLIES, thread_id=thread_id))
        source_ids = [
            each.message_id for each in replies if takes_subject(each, each.in_reply_to, messages.reply_subject)
        ]
        thread_ids = set()
        # The list grows as it is walked, since a forward may be forwarded.
        for source_id in source_ids:
            for forward in tx.rows(_QUOTING, quoted_id=source_id):
                changes[forward.position] |= forwarding.with_quoted_subjects(forward, ERASED)
                source_ids.append(forward.message_id)
                if takes_subject(forward, source_id, forwarding.subject_for):
                    thread_ids.add(forward.thread_id)
    return changes


def _inherits(subject: str, original: str, derive: Callable[[str], str]) -> bool:
    usual = derive(original)
    if REDACTED in subject:
        # A privacy rule has since taken out parts of it.
        return all(part in usual for part in subject.split(REDACTED))
    return subject == usual or (bool(original) and subject.endswith(original))


def _blank(tx: Transaction, message: Message) -> None:
    """The message's own row, and every other row of content that is kept by its position."""
    for name in columns.CONTENT:
        table = metadata.tables[name]
        if "position" in table.c:
            tx.run(update(table).where(table.c.position == message.position).values(columns.blanks(name)))
    if (from_json(message.metadata_json) or {}).get("action") == "reassign":
        # Its text was also left on the task as a note, in the same transaction.
        same_words = {"actor_id": message.producer_id, "created_at": message.committed_at}
        tx.update(TaskNote, same_words, **columns.blanks("task_notes"))
    tx.update(Message, {"position": message.position}, erased_at=message.erased_at or tx.now)


def _heads(tx: Transaction, space_id: str, message_ids: list[str]) -> Iterable[Message]:
    return messages.heads_by_id(tx, space_id, message_ids).values()


def _subjects_now(tx: Transaction, space_id: str, positions: Iterable[int]) -> stored_answers.Changes:
    """An obligation's stored answers quote its message, its last wake, and a file of the message that answered."""
    heads = list(messages.heads_at(tx, positions).values())
    heads += _heads(tx, space_id, [head.in_reply_to for head in heads if head.in_reply_to])
    return {
        obligation.obligation_id: {"subject": head.subject}
        for head in heads
        for obligation in tx.find(Obligation, position=head.position)
    }
