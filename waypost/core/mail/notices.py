"""Mail from the mailbox itself. A notice quotes no content, and names its cause in `metadata.notice`."""

from typing import Any

from waypost.contract.mail import NoticeCode
from waypost.core.identity.actors import is_outside
from waypost.core.mail import messages
from waypost.core.mail.addressing import Addressee
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space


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


def reader_for(space: Space, asker: Addressee) -> str:
    """A notice is for the asker, or for the owner if the asker can't read it."""
    return asker.actor_id if asker.can_read and not asker.disabled else space.owner_id
