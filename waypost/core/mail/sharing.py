"""Letting an Actor read one message that was not sent to it. It owes nothing for it, and its feed doesn't show it."""

from waypost.core.mail import messages
from waypost.core.search import facets, indexing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, MessageReader


def share(tx: Transaction, message: Message, actor_id: str) -> None:
    """No privacy rule is applied here, so the calling code must have screened the message for this Actor."""
    if not messages.involves(tx, actor_id, message):
        tx.insert(MessageReader, position=message.position, reader_id=actor_id)
        indexing.add_facet(tx, "mail", message.position, facets.recipient(actor_id))
