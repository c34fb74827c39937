"""From stored messages back to what the search index should hold."""

from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def around_change(tx: Transaction, positions: set[int]) -> Iterator[None]:
    """Wrap a change to what these messages are found by. Removing one from the index takes its words as they were."""
    not_yet_indexed = {document.position for document in tx.documents}
    tx.documents[:] = [document for document in tx.documents if document.position not in positions]
    for position in sorted(positions - not_yet_indexed):
        tx.engine.unindex(tx, document_of(tx, tx.one(Message, position=position)))
    # Counted as a write, so that a refusal from here on rolls the transaction back and restores its documents.
    tx.writes += 1
    yield
    tx.documents += [document_of(tx, tx.one(Message, position=position)) for position in sorted(positions)]
