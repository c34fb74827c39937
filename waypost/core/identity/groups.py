"""Who is in which group."""

import hashlib

from sqlalchemy import bindparam, func, select

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.core.identity import actors
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity
from waypost.store.tables.identity import Actor
from waypost.store.tables.teamwork import GroupMember, group_members

# A pool is the group made for a task that goes to any one of several named recipients. No handle that a person can
# choose holds this sign.
POOL_SIGN = "+"

_actor = identity.actors.c
IS_GROUP = _actor.kind == "group"
_IS_POOL = func.substr(_actor.handle_key, 1, 1) == POOL_SIGN
_IN_SPACE = _actor.space_id == bindparam("space_id")
_NAMED = select(identity.actors).where(_IN_SPACE, IS_GROUP, ~_IS_POOL, ~_actor.disabled).order_by(_actor.handle_key)
_POOL_COUNT = select(func.count()).where(_IN_SPACE, IS_GROUP, _IS_POOL)
_OF_ACTOR = select(group_members.c.group_id).where(group_members.c.actor_id == bindparam("actor_id"))
_MEMBER_IDS = select(group_members.c.actor_id).where(group_members.c.group_id == bindparam("group_id"))
_MEMBER = _MEMBER_IDS.where(group_members.c.actor_id == bindparam("actor_id"))


def named(tx: Transaction, space_id: str) -> list[Actor]:
    """The groups that the owner manages."""
    return tx.rows(_NAMED, space_id=space_id)


def ids_of(tx: Transaction, actor_id: str) -> list[str]:
    """The groups that an Actor is in."""
    return tx.scalars(_OF_ACTOR, actor_id=actor_id)


def member_ids(tx: Transaction, group_id: str) -> list[str]:
    return sorted(tx.scalars(_MEMBER_IDS, group_id=group_id))


def has_member(tx: Transaction, group_id: str | None, actor_id: str) -> bool:
    return group_id is not None and bool(tx.recall(_MEMBER, group_id=group_id, actor_id=actor_id))


def pool_of(tx: Transaction, space_id: str, handles_by_id: dict[str, str]) -> tuple[str, bool]:
    """The id of the pool of exactly these Actors, and whether it has yet to be made with `make_pool`."""
    if pool := tx.get(Actor, space_id=space_id, handle_key=_pool_key(handles_by_id)):
        return pool.actor_id, False
    if tx.scalar(_POOL_COUNT, space_id=space_id) >= limits.MAX_POOLS:
        raise WaypostError(
            Code.RESOURCE_LIMIT,
            f"This Space has had tasks for any one of {limits.MAX_POOLS} different sets of recipients, which is the "
            "limit. Send this one to a single group, or ask the owner to make a group for them.",
            limit=limits.MAX_POOLS,
        ).because("too_many_pools")
    return clock.new_id("act"), True


def make_pool(tx: Transaction, space_id: str, pool_id: str, handles_by_id: dict[str, str]) -> None:
    first, *others = sorted(handles_by_id.values())
    handle = first + POOL_SIGN + (POOL_SIGN.join(others) if len(others) < 4 else f"{len(others)}")
    actors.insert(tx, space_id, pool_id, "group", handle, handle, "", key=_pool_key(handles_by_id))
    tx.insert_many(GroupMember, [{"group_id": pool_id, "actor_id": actor_id} for actor_id in handles_by_id])


def _pool_key(handles_by_id: dict[str, str]) -> str:
    return POOL_SIGN + hashlib.sha256(" ".join(sorted(handles_by_id)).encode()).hexdigest()
