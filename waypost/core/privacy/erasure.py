"""Blanking the rows that an erasure reaches, and saying what is beyond it. Ids and receipts stay."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import bindparam, select, update

from waypost.contract.owner.provisioning import Erased, HoldingBackup
from waypost.core.crossing import crossed
from waypost.core.files import blobs, removal
from waypost.core.mail import forwarding, messages
from waypost.core.memory import drafts
from waypost.core.privacy import columns, holding_backups, scrubbing, stored_answers
from waypost.core.privacy.columns import ERASED
from waypost.core.privacy.copies import Copies
from waypost.core.privacy.matching import REDACTED
from waypost.core.privacy.reaching import Reach, quoting
from waypost.core.runtime.canonical import from_json
from waypost.core.search import file_entries, indexing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail, metadata
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message, MessageAttachment, Obligation
from waypost.store.tables.memory import ItemVersion
from waypost.store.tables.receipts import Wake
from waypost.store.tables.teamwork import task_notes

_PATH_KEY = ("collection_id", "item_id", "path")
_message = mail.messages.c
_in_thread = _message.thread_id == bindparam("thread_id")
_REPLIES = (
    select(*_message["message_id", "position", "in_reply_to", "subject"])
    .where(_in_thread, _message.in_reply_to.is_not(None))
    .order_by(_message.position)
)
_BLANK_SAME_WORDS = (
    update(task_notes)
    .where(task_notes.c.position.in_(select(_message.position).where(_in_thread)))
    .where(task_notes.c.actor_id == bindparam("writer_id"), task_notes.c.created_at == bindparam("at"))
    .values(columns.blanks("task_notes"))
)


def apply(tx: Transaction, reach: Reach, found: Copies) -> Erased:
    """Nobody can read any of it once this commits. `scrubbing.finish` then takes it off the disk."""
    space_id, doomed, files, wakes, notes = reach
    kept_ids = [blob_id for blob_id in found.original_ids if blobs.is_in_use(tx, blob_id)]
    more_ids = [*found.manifest_ids, *(blob_id for blob_id in found.original_ids if blob_id not in kept_ids)]
    files = removal.with_twins(tx, [*files, *blobs.by_id(tx, more_ids).values()])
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

    woken = [head.position for wake in wakes for head in _heads(tx, space_id, wake.message_ids.split())]
    stored_answers.rewrite(tx, answers | _subjects_now(tx, space_id, {*touched, *woken}))
    stored_answers.forget_bad_manifests(tx, space_id, list({file.actor_id for file in files}))
    drafts.note_erasure(tx, space_id)
    scrubbing.note(tx)
    tx.signals.add(space_id)
    link_names = crossed.link_names(tx, {*holders, *(message.position for message in doomed)})
    return Erased(
        message_ids=[message.message_id for message in doomed],
        blob_ids=blob_ids,
        wake_ids=[wake.wake_id for wake in wakes],
        backups=_backups_holding(tx, doomed, files, wakes),
        kept_blob_ids=list(dict.fromkeys(kept_ids)),
        link_names=link_names,
        stays=_what_stays(notes, found, kept_ids, link_names),
        note="",
    )


def _backups_holding(
    tx: Transaction, doomed: list[Message], files: list[Blob], wakes: list[Wake]
) -> list[HoldingBackup]:
    """Each thing was in the store from its making until it was first erased, and only a message records that time.

    So a file or wake that is erased again with a message goes by that message's span.
    """
    spans = [(message.committed_at, message.erased_at or tx.now) for message in doomed]
    spans += [(file.created_at, tx.now) for file in files if file.state != "erased" or not doomed]
    spans += [(wake.started_at, tx.now) for wake in wakes if wake.adapter != ERASED or not doomed]
    if not spans:
        return []
    return holding_backups.between(tx, min(first for first, _ in spans), max(last for _, last in spans))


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


def _what_stays(notes: list[ItemVersion], found: Copies, kept_ids: list[str], link_names: list[str]) -> list[str]:
    sentences = [
        f"The original of a redacted file stays, since other mail or memory refers to it: erase {blob_id} too."
        for blob_id in dict.fromkeys(kept_ids)
    ]
    sentences += [f"What has crossed the link {name} stays on that server: ask its owner." for name in link_names]
    if notes:
        sentences.append("A note's versions with other text are files of their own, and stay.")
    if any((note.collection_id, note.item_id, note.path) not in found.paths for note in notes):
        sentences.append("Its path stays, unless you erase it again with --with-paths (`with_paths` over HTTP).")
    return sentences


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
            for forward in quoting(tx, source_id):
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
        tx.run(_BLANK_SAME_WORDS, thread_id=message.thread_id, writer_id=message.producer_id, at=message.committed_at)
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
