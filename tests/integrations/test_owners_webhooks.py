import base64

from tests.support.cast import Owner
from tests.support.wire import refused

MAIL, MEMORY = "waypost.message.committed.v1", "waypost.memory.revision.published.v1"
SECRET = "whsec_" + base64.b64encode(b"k" * 32).decode()


def test_the_owners_webhook_needs_a_token_that_may_read_and_stays_in_its_space(owner, receiver):
    scout, stranger = owner.add("scout", "assistant"), Owner(owner.server)
    fields = {"token_id": scout.token_id, "url": receiver.url, "secret": SECRET}
    with refused("FORBIDDEN"):
        owner.call("subscription.add", **fields, event_types=[MAIL, MEMORY])
    with refused("NOT_FOUND"):
        stranger.call("subscription.add", **fields, event_types=[MAIL])
    assert receiver.verifications == []

    with owner.client() as client:
        added, again = (client.add_subscription(**fields, event_types=[MAIL]) for _ in range(2))
    assert (added.is_fresh, again.is_fresh, again.subscription_id) == (True, False, added.subscription_id)
    for operation in ("subscription.renew", "subscription.remove"):
        with refused("NOT_FOUND"):
            stranger.call(operation, subscription_id=added.subscription_id)
    owner.call("token.rotate", token_id=scout.token_id, preset="report")
    with refused("FORBIDDEN"):
        owner.call("subscription.renew", subscription_id=added.subscription_id)
