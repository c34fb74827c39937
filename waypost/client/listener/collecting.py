"""Collecting the feed. `received` says that an item is saved here, so it is signed only after the commit."""

from collections.abc import Iterator

from waypost.client.agent import Client
from waypost.client.listener.store import Store
from waypost.contract import limits
from waypost.contract.receipts import CHECKPOINT, AckItem

WAIT_SECONDS = 25
SCOPES = {"message.read", "receipt.write"}


def collect(client: Client, store: Store, actor_id: str) -> Iterator[int]:
    """Follow the feed for ever, yielding the number of incoming messages in each page.

    The server's checkpoint is the only position kept. After a crash or a restore, the same page comes again.
    """
    checkpoint = None
    while True:
        page = client.read_feed(cursor=CHECKPOINT, limit=limits.MAX_PAGE_SIZE, wait_seconds=WAIT_SECONDS)
        incoming = [
            item.resource_id for item in page.items if item.item_type == "message" and actor_id in item.recipient_ids
        ]
        if page.items or page.next_cursor != checkpoint:
            store.save_page(page.items, incoming)
            client.ack(
                [AckItem(item_id=item.item_id, stage="received") for item in page.items],
                checkpoint_cursor=page.next_cursor,
                path=client.route,
            )
            # Noted again, because the waker forgets a task that is blocked. If the task became ready before this
            # receipt was signed, the server sends no further notice of it.
            store.add_arrivals(incoming)
            checkpoint = page.next_cursor
        yield len(incoming)
