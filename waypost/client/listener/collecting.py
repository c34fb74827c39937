"""Collecting the feed. `received` says that an item is saved here, so it is signed only after the commit."""

from waypost.client.agent import Client
from waypost.client.listener.store import Store
from waypost.contract import limits
from waypost.contract.receipts import CHECKPOINT

WAIT_SECONDS = 25
SCOPES = {"message.read", "receipt.write"}


def collect_page(client: Client, store: Store, actor_id: str) -> int:
    """Wait for the next page, and return how many of its items are incoming messages.

    The server's checkpoint is the only position kept. After a crash or a restore, the same page comes again.
    """
    page = client.read_feed(cursor=CHECKPOINT, limit=limits.MAX_PAGE_SIZE, wait_seconds=WAIT_SECONDS)
    path = client.route
    incoming = [item for item in page.items if item.item_type == "message" and actor_id in item.recipient_ids]
    if page.items or page.has_more:
        store.save_page(page.items, [item.resource_id for item in incoming])
        receipts = [{"item_id": item.item_id, "stage": "received"} for item in page.items]
        client.ack([*receipts], checkpoint_cursor=page.next_cursor, path=path)
    return len(incoming)
