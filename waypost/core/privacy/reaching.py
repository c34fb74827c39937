"""What an erasure reaches: the messages, files or wakes that it names, and all that repeats them. It only reads."""

from collections import defaultdict
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from waypost.contract.errors import not_found
from waypost.contract.owner.removing import ErasableKind
from waypost.core.files import blobs, removal
from waypost.core.mail import forwarding, messages
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.blobs import Blob
from waypost.store.tables.mail import Message
from waypost.store.tables.memory import ItemVersion
from waypost.store.tables.receipts import Wake, WokenMessage

_KINDS: dict[str, ErasableKind] = {"msg": "message", "blb": "file", "wak": "wake"}
_message, _obligation = mail.messages.c, mail.obligations.c
_MOVES = (
    select(_message.message_id, _obligation.closed_by_message_id)
    .where(_message.thread_id == bindparam("thread_id"))
    .where(_obligation.position == _message.position, _obligation.status == "moved")
    .where(_obligation.closed_by_message_id.is_not(None))
    .order_by(_message.position)
)
_QUOTING = select(mail.messages).where(mail.QUOTES_SOMETHING, _message.quoted_id == bindparam("quoted_id"))


class Reach(NamedTuple):
    """Some things to erase, with all that the tables show to repeat them."""

    space_id: str
    messages: list[Message]
    files: list[Blob]
    wakes: list[Wake]
    # The versions of memory items that hold those files.
    notes: list[ItemVersion]

    @property
    def ids(self) -> list[str]:
        ids = [message.message_id for message in self.messages] + [file.blob_id for file in self.files]
        return ids + [wake.wake_id for wake in self.wakes]


def kind_of(some_id: str) -> ErasableKind | None:
    return _KINDS.get(some_id.partition("_")[0])


def find(tx: Transaction, space_id: str, some_id: str) -> Any:
    """The Space's row of a message, without its body, or of a file or a wake. Or None."""
    match kind_of(some_id):
        case "message":
            row = messages.heads_by_id(tx, space_id, [some_id]).get(some_id)
        case "file":
            row = blobs.find(tx, some_id)
        case _:
            row = tx.get(Wake, wake_id=some_id)
    return row if row and row.space_id == space_id else None


def require_all(tx: Transaction, space_id: str, ids: list[str], kind: str | None = None) -> None:
    for some_id in ids:
        if not find(tx, space_id, some_id) or kind not in (None, kind_of(some_id)):
            refusal = not_found(kind or "message, file or wake", f"Nothing was erased. Check {some_id!r}.")
            raise refusal.because("not_erasable", id=some_id)


def reach_of(tx: Transaction, space_id: str, ids: list[str]) -> Reach:
    """An id that names nothing is passed over, since its row may have been pruned after the erasure was asked for."""
    rows: dict[str | None, list[Any]] = defaultdict(list)
    for some_id in ids:
        if row := find(tx, space_id, some_id):
            rows[kind_of(some_id)].append(row)
    doomed = [tx.one(Message, position=head.position) for head in rows["message"]]
    doomed, files = _with_all_that_repeats(tx, doomed, rows["file"])
    wake_ids = {row.wake_id for message in doomed for row in tx.find(WokenMessage, position=message.position)}
    wake_ids |= {wake.wake_id for wake in rows["wake"]}
    wakes = [wake for wake_id in sorted(wake_ids) if (wake := tx.get(Wake, wake_id=wake_id))]
    notes = _notes_holding(tx, files)
    files = _unique([*files, *(tx.one(Blob, blob_id=note.blob_id) for note in notes)])
    return Reach(space_id, doomed, files, wakes, notes)


def _with_all_that_repeats(
    tx: Transaction, doomed: list[Message], files: list[Blob]
) -> tuple[list[Message], list[Blob]]:
    """Repeat until nothing is added: a file leads to the messages that quote it, and those to further files."""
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


def quoting(tx: Transaction, source_id: str) -> list[Message]:
    """The messages that repeat this message or file."""
    return [row for each in forwarding.ways_to_quote(source_id) for row in tx.rows(_QUOTING, quoted_id=each)]


def _with_quoting(tx: Transaction, named: list[Message], blob_ids: list[str]) -> list[Message]:
    """With every message that repeats one of these or one of these files, however often it was passed on."""
    found: dict[str, Message] = {}
    waiting = [*named, *(each for blob_id in blob_ids for each in quoting(tx, blob_id))]
    for message in waiting:
        for each in _with_copies(tx, message) if message.message_id not in found else []:
            found[each.message_id] = each
            waiting += quoting(tx, each.message_id)
    return list(found.values())


def _with_copies(tx: Transaction, message: Message) -> list[Message]:
    """The original of this message and all the copies that moves have made of it, since erasing one must erase all."""
    originals: dict[str, Any] = {}
    for source_id, copy_id in tx.rows(_MOVES, thread_id=message.thread_id):
        originals[copy_id] = originals.get(source_id, source_id)
    original_id = originals.get(message.message_id, message.message_id)
    copy_ids = [copy_id for copy_id, source_id in originals.items() if source_id == original_id]
    return [tx.one(Message, message_id=message_id) for message_id in (original_id, *copy_ids)]
