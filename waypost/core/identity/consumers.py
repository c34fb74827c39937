"""The owner adding a Consumer: one more installation of an Actor."""

from functools import partial

from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import actors
from waypost.core.identity.callers import Admin
from waypost.core.memory import collections
from waypost.core.runtime.rules import writes
from waypost.store.sql.transaction import Transaction


@writes(owner.CREATE_CONSUMER, quick=False)
def create(tx: Transaction, _admin: Admin, request: wire.CreateConsumer) -> wire.Consumer:
    actor = actors.get_active(tx, request.space_id, request.actor_id)
    narrowing = collections.with_ids(request.filter, partial(collections.get, tx, actor.space_id))
    consumer = actors.add_consumer(tx, actor.space_id, actor.actor_id, request.view, narrowing)
    return actors.consumer_view(consumer, disabled=False)
