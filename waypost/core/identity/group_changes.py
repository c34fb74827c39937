"""The owner making groups and changing their members. Joining grants the group's earlier mail and its shares."""

from typing import Any

from sqlalchemy import bindparam, exists, literal_column, select

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, forbidden, invalid, not_found, too_large
from waypost.contract.operations import owner
from waypost.contract.owner import teams as wire
from waypost.contract.owner.provisioning import InSpace, NewActor
from waypost.core.identity import actors, groups, spaces
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.identity.callers import Admin
from waypost.core.links import sharing as link_sharing
from waypost.core.mail import addressing
from waypost.core.owner_views.listing import named
from waypost.core.privacy import earlier_mail, earlier_notes
from waypost.core.runtime.rules import reads, writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import identity, mail
from waypost.store.tables.identity import Actor, Space
from waypost.store.tables.mail import WithheldMessage
from waypost.store.tables.memory import CollectionShare
from waypost.store.tables.teamwork import GroupMember, group_members

_actor, _token, _obligation = identity.actors.c, identity.tokens.c, mail.obligations.c
_TEAMMATES_OUTSIDE = (
    select(_actor.actor_id)
    .where(
        _actor.space_id == bindparam("space_id"),
        _actor.kind == "agent",
        ~_actor.disabled,
        _actor.kept_from_team_at.is_(None),
        ~exists().where(group_members.c.group_id == bindparam("team_id"), group_members.c.actor_id == _actor.actor_id),
        exists().where(
            _token.actor_id == _actor.actor_id,
            TOKEN_IS_LIVE,
            actors.READS_MAIL,
            _token.grants.like(literal_column("""'%"*"%'""")),
        ),
    )
    .order_by(_actor.handle_key)
    .limit(limits.MAX_GROUP_RECIPIENTS)
)
_HAS_UNFINISHED_TASKS = select(
    exists().where(mail.IS_PENDING, _obligation.recipient_id == bindparam("group_id"))
    | exists().where(mail.IS_LEASED, _obligation.group_id == bindparam("group_id"))
)


def join(tx: Transaction, space: Space, group_id: str, actor_id: str, withheld: list[int]) -> None:
    """`withheld` are the positions of the group's earlier messages that the privacy rules keep from this Actor."""
    tx.insert(GroupMember, group_id=group_id, actor_id=actor_id)
    already = {row.position for row in tx.find(WithheldMessage, actor_id=actor_id)} if withheld else set()
    tx.insert_many(WithheldMessage, [{"actor_id": actor_id, "position": each} for each in set(withheld) - already])
    tx.signals.update((space.space_id, actor_id))


def keep_from_team(tx: Transaction, actor_id: str) -> None:
    tx.update(Actor, {"actor_id": actor_id}, kept_from_team_at=tx.now)


@writes(owner.CREATE_GROUP, quick=False)
def create(tx: Transaction, _admin: Admin, request: wire.CreateGroup) -> wire.ChangedGroup:
    space = spaces.get(tx, request.space_id)
    members = _members_named(tx, space, request.member_ids)
    if len(groups.named(tx, space.space_id)) >= limits.MAX_GROUPS:
        raise WaypostError(
            Code.RESOURCE_LIMIT, f"A Space has at most {limits.MAX_GROUPS} groups. Remove one first."
        ).because("too_many_groups", limit=limits.MAX_GROUPS)
    handle = request.handle.removeprefix("@") or request.handle
    new = NewActor(space_id=space.space_id, display_name=handle, handle=handle, description=request.description)
    group = actors.add(tx, new, "group")
    for member in members:
        join(tx, space, group.actor_id, member.actor_id, [])
    return wire.ChangedGroup(**_fields(tx, space, group))


@writes(owner.CHANGE_GROUP, quick=False)
def change_members(tx: Transaction, _admin: Admin, request: wire.ChangeMembers) -> wire.ChangedGroup:
    space = spaces.get(tx, request.space_id)
    group = _group_named(tx, space, request.group_id)
    added, leaving = (_members_named(tx, space, addresses) for addresses in (request.add, request.remove))
    if both := [actor for actor in added if actor in leaving]:
        raise invalid(f"@{both[0].handle} is in both `add` and `remove`. Name it in one.")
    joining = [actor for actor in added if not groups.has_member(tx, group.actor_id, actor.actor_id)]
    earlier_notes.require_clean_in_group(tx, group.actor_id, joining)
    withheld = {actor.actor_id: earlier_mail.withheld_in_group(tx, space, group.actor_id, actor) for actor in joining}
    if (total := sum(map(len, withheld.values()))) > earlier_mail.MAX_WITHHELD and len(joining) > 1:
        raise too_large(
            f"Keeping {total:,} earlier messages from these members", earlier_mail.MAX_WITHHELD, "a call"
        ).because("group_history")
    for actor in joining:
        join(tx, space, group.actor_id, actor.actor_id, withheld[actor.actor_id])
    for actor in leaving:
        tx.delete(GroupMember, group_id=group.actor_id, actor_id=actor.actor_id)
        if group.actor_id == space.team_id:
            keep_from_team(tx, actor.actor_id)
    counts = {actor_id: len(positions) for actor_id, positions in withheld.items() if positions}
    return wire.ChangedGroup(**_fields(tx, space, group), withheld=counts)


@writes(owner.REMOVE_GROUP, quick=False)
def remove(tx: Transaction, _admin: Admin, request: wire.NameGroup) -> wire.RemovedGroup:
    space = spaces.get(tx, request.space_id)
    group = _group_named(tx, space, request.group_id)
    if group.actor_id == space.team_id:
        raise forbidden(f"Every Space keeps @{group.handle}. Remove its members instead.").because(
            "group_stays", handle=group.handle
        )
    if tx.scalar(_HAS_UNFINISHED_TASKS, group_id=group.actor_id):
        raise invalid(f"@{group.handle} has unfinished tasks. Reassign or cancel them first.").because(
            "group_has_tasks", handle=group.handle
        )
    link_sharing.unshare_everywhere(tx, group.actor_id)
    tx.delete(GroupMember, group_id=group.actor_id)
    tx.delete(CollectionShare, actor_id=group.actor_id)
    actors.give_up_handle(tx, group.actor_id)
    return wire.RemovedGroup(group_id=group.actor_id)


@reads(owner.LIST_GROUPS)
def list_groups(tx: Transaction, admin: Admin, request: InSpace) -> wire.Groups:
    space = spaces.get(tx, request.space_id)
    answer = wire.Groups(
        items=[wire.Group(**_fields(tx, space, group)) for group in groups.named(tx, space.space_id)],
        outside_team_ids=tx.scalars(_TEAMMATES_OUTSIDE, space_id=space.space_id, team_id=space.team_id, now=tx.now),
    )
    if admin.role_in(space.space_id) == "member":
        answer.outside_team_ids = []
        for group in answer.items:
            group.member_ids = [member.actor_id for member in addressing.members(tx, group.group_id)]
    named(tx, answer).actors |= actors.names(tx, answer.outside_team_ids)
    return answer


def _group_named(tx: Transaction, space: Space, address: str) -> Actor:
    found = addressing.find(tx, space.space_id, address)
    if found is None or not found.is_group or found.is_pool or found.disabled:
        raise not_found("group", "Check its handle or id.")
    return tx.one(Actor, actor_id=found.actor_id)


def _members_named(tx: Transaction, space: Space, addresses: list[str]) -> list[Actor]:
    found: dict[str, Actor] = {}
    for address in addresses:
        addressee = addressing.find(tx, space.space_id, address)
        if addressee is None:
            raise not_found("Actor", f"Nobody in this Space is called {address!r}.")
        found[addressee.actor_id] = actors.get_member(tx, space.space_id, addressee.actor_id)
        actors.require_not_retired(tx, addressee.actor_id)
    return list(found.values())


def _fields(tx: Transaction, space: Space, group: Actor) -> dict[str, Any]:
    return {
        "group_id": group.actor_id,
        "handle": group.handle,
        "description": group.description,
        "member_ids": groups.member_ids(tx, group.actor_id),
        "is_team": group.actor_id == space.team_id,
        "created_at": group.created_at,
    }
