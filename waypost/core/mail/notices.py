"""Mail from the mailbox itself. A notice quotes no content, and names its cause in `metadata.notice`."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select

from waypost.contract.mail import NoticeCode
from waypost.core.identity.actors import is_outside
from waypost.core.mail import messages
from waypost.core.mail.addressing import Addressee
from waypost.core.runtime.canonical import from_json
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.identity import Space, actors

_message = mail.messages.c
_AMONG = select(_message.message_id, _message.metadata_json).where(
    one_of(_message.message_id, "ids"),
    select(actors.c.kind).where(actors.c.actor_id == _message.producer_id).scalar_subquery() == "system",
)


def place_of(space: Space) -> messages.Place:
    return messages.Place(space.space_id, space.number)


def send(
    tx: Transaction,
    space: Space,
    recipient_id: str,
    code: NoticeCode,
    subject: str,
    text: str,
    thread_id: str | None = None,
    /,
    **facts: Any,
) -> None:
    if is_outside(recipient_id):
        # A notice names this Space's Actors and ids. Each server tells its own.
        return
    metadata = {"notice": code, **facts}
    draft = messages.Draft(space.system_id, [recipient_id], subject, text, metadata=metadata, thread_id=thread_id)
    messages.publish(tx, place_of(space), draft)


def among(tx: Transaction, message_ids: Iterable[str]) -> dict[str, dict[str, Any] | None]:
    """The metadata of those that are notices, by id."""
    ids = list(message_ids)
    return {message_id: from_json(stored) for message_id, stored in tx.rows(_AMONG, ids=ids)} if ids else {}


def reader_for(space: Space, asker: Addressee) -> str:
    """A notice is for the asker, or for the owner if the asker can't read it."""
    return asker.actor_id if asker.can_read and not asker.disabled else space.owner_id
