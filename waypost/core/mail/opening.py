"""message.open: a message with all that its reader needs to act on it. Opening signs it as read."""

from sqlalchemy import bindparam, select

from waypost.contract import limits, mail
from waypost.contract.errors import invalid
from waypost.contract.operations import agent
from waypost.core.feed import receipts
from waypost.core.files import blobs
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages
from waypost.core.obligations import obligation_views, obligations
from waypost.core.runtime.rules import writes
from waypost.core.tasks import task_inputs
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail as tables
from waypost.store.tables.mail import Message, Obligation

_GROUP_TASK = select(tables.obligations).where(
    tables.obligations.c.position == bindparam("position"), tables.obligations.c.group_id.is_not(None)
)


# Signing twice changes nothing, so it needs no record, and a record would be one more copy of the body.
@writes(agent.OPEN_MESSAGE, recorded=False)
def open_message(tx: Transaction, reader: Principal, request: mail.OpenMessage) -> mail.OpenedMessage:
    message = messages.readable(tx, reader, request.message_id)
    own = obligations.get(tx, message.position, reader.actor_id)
    return opened(tx, reader, message, own, offset=request.offset, sign=request.sign)


def opened(
    tx: Transaction, reader: Principal, message: Message, own: Obligation | None, *, offset: int | None, sign: bool
) -> mail.OpenedMessage:
    """`own` is the reader's obligation for it. For a task that has waited for others, this may stage work."""
    fields, next_offset = messages.fields_of(tx, message), None
    if offset is not None:
        if offset > len(message.body):
            raise invalid("`offset` lies past the end of this message. Leave it out, or pass `next_offset` unchanged.")
        end = offset + limits.TEXT_PART_CHARACTERS
        fields["body"].text = message.body[offset:end]
        next_offset = end if end < len(message.body) else None
    inputs = task_inputs.hand_over(tx, reader, own) if own and own.expect == "result" else {}
    if own and sign and next_offset is None:
        own = receipts.sign_own(tx, reader, message, own, "read")
    # Of a group's task, everyone who may read it sees whether it is free.
    shown = own or (tx.row(_GROUP_TASK, position=message.position) if message.addressed_ids else None)
    return mail.OpenedMessage(
        **fields,
        **inputs,
        sender=addressing.by_id(tx, reader.space_id, message.producer_id).handle,
        attachments=[blobs.view(blob) for blob in messages.fetchable(tx, message)],
        obligation=obligation_views.with_notes(tx, reader, [shown])[0] if shown else None,
        next_offset=next_offset,
    )
