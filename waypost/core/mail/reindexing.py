"""From stored messages back to what the search index should hold."""

from collections.abc import Iterator

from waypost.core.mail import messages
from waypost.store.search_text import Document
from waypost.store.sql import walking
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import Message


def document_of(tx: Transaction, message: Message) -> Document:
    return messages.document(message.position, message.thread_id, messages.draft_of(tx, message))


def all_documents(tx: Transaction) -> Iterator[Document]:
    return (document_of(tx, message) for message in walking.rows(tx, mail.messages.c.position))


def fill_index(tx: Transaction) -> None:
    """Of a store whose index is empty."""
    for page in walking.pages(tx, mail.messages.c.position):
        tx.documents = [document_of(tx, message) for message in page]
        tx.engine.index(tx)
    tx.documents = []
