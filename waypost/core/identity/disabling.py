"""Refusing an Actor's calls, and accepting them again."""

from waypost.contract.errors import forbidden
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import actors
from waypost.core.identity.callers import OWNER_HANDLE, Admin
from waypost.core.integrations.webhooks import subscriptions
from waypost.core.invitations import invitations
from waypost.core.runtime.rules import writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.people import Membership


@writes(owner.DISABLE_ACTOR)
def disable(tx: Transaction, _admin: Admin, request: wire.ChangeActor) -> wire.ActorSwitch:
    actor = actors.get_member(tx, request.space_id, request.actor_id)
    if actor.handle_key == OWNER_HANDLE:
        raise forbidden("The owner can't be disabled.").because("owner_stays")
    if membership := tx.get(Membership, actor_id=actor.actor_id):
        # She could open a link of her own making, and be back under another name.
        invitations.withdraw_people(tx, membership.space_id, inviter_id=membership.person_id)
    return actors.switch(tx, actor.actor_id, disabled=True)


@writes(owner.ENABLE_ACTOR)
def enable(tx: Transaction, _admin: Admin, request: wire.ChangeActor) -> wire.ActorSwitch:
    actor = actors.get_member(tx, request.space_id, request.actor_id)
    actors.require_not_retired(tx, actor.actor_id)
    switched = actors.switch(tx, actor.actor_id, disabled=False)
    subscriptions.resume(tx, switched.actor_id)
    return switched
