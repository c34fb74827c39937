"""Spaces: isolated mailbox worlds."""

import uuid

from sqlalchemy import bindparam, exists, func, select

from waypost.contract.errors import invalid, not_found, require_revision
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.identity import actors, naming
from waypost.core.identity.callers import OWNER_HANDLE, Admin
from waypost.core.runtime import keyset, server_values
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space, removals, spaces

_LAST_NUMBER = select(func.max(spaces.c.number))
_LAST_REMOVED_NUMBER = select(func.max(removals.c.space_number))
_PRESENT = select(spaces).where(~exists().where(removals.c.removed_id == spaces.c.space_id))
_PRESENT_ONE = _PRESENT.where(spaces.c.space_id == bindparam("space_id"))
_NAMES = _PRESENT.with_only_columns(spaces.c.display_name)
COUNT = _PRESENT.with_only_columns(func.count(spaces.c.space_id))


def get(tx: Transaction, space_id: str) -> Space:
    space = tx.get(Space, space_id=space_id)
    if space is None:
        raise not_found("Space")
    return space


def require_present(tx: Transaction, space_id: str) -> None:
    """One that is being removed is gone for every caller, while the server's own work may still meet it."""
    if tx.row(_PRESENT_ONE, space_id=space_id) is None:
        raise not_found("Space")


def prepare_store(tx: Transaction) -> None:
    """What a store needs before its first call."""
    server_values.ensure_keys(tx)
    if tx.scalar(_LAST_NUMBER) is None:
        _create(tx, "Home")


def view(space: Space) -> wire.Space:
    return wire.Space(
        space_id=space.space_id,
        display_name=space.display_name,
        description=space.description or None,
        source_uri=space.source_uri,
        default_actor_id=space.owner_id,
        default_consumer_id=space.owner_consumer_id,
        created_at=space.created_at,
    )


def _create(tx: Transaction, display_name: str) -> Space:
    space_id, owner_id, consumer_id, system_id, team_id = map(clock.new_id, ("spc", "act", "con", "act", "act"))
    tx.insert(
        Space,
        space_id=space_id,
        number=max(tx.scalar(_LAST_NUMBER) or 0, tx.scalar(_LAST_REMOVED_NUMBER) or 0) + 1,
        display_name=display_name,
        source_uri=uuid.uuid4().urn,
        owner_id=owner_id,
        owner_consumer_id=consumer_id,
        system_id=system_id,
        team_id=team_id,
        created_at=tx.now,
    )
    actors.insert(tx, space_id, owner_id, "user", OWNER_HANDLE, "Owner", "The person who runs this mailbox")
    actors.insert(tx, space_id, system_id, "system", actors.SYSTEM_HANDLE, "Waypost", "Notices from the mailbox itself")
    actors.insert(tx, space_id, team_id, "group", "team", "team", "Everyone who works together here")
    actors.add_consumer(tx, space_id, owner_id, consumer_id=consumer_id)
    return get(tx, space_id)


@writes(owner.CREATE_SPACE, quick=False)
def create(tx: Transaction, _admin: Admin, request: wire.CreateSpace) -> wire.Space:
    return view(_create(tx, naming.free_name(request.display_name, tx.scalars(_NAMES), exact=request.exact_name)))


@writes(owner.EDIT_SPACE, quick=False)
def edit(tx: Transaction, _admin: Admin, request: wire.Edit) -> wire.Space:
    space = get(tx, request.space_id)
    columns = naming.edited(tx, request, space.display_name, space.description, tx.scalars(_NAMES))
    tx.update(Space, {"space_id": space.space_id}, **columns)
    return view(get(tx, space.space_id))


@reads(owner.LIST_SPACES, quick=True)
def list_spaces(tx: Transaction, admin: Admin, request: wire.ListSpaces) -> wire.SpacePage:
    pager = Pager(tx, admin, request)
    query = _PRESENT.where(one_of(spaces.c.space_id, "own_ids")) if admin.person_id else _PRESENT
    own_ids = [each.space_id for each in admin.standings]
    rows = keyset.page(tx, pager, query, spaces.c.number, descending=False, own_ids=own_ids)
    return wire.SpacePage(spaces=[view(space) for space in rows], **pager.ending)


@reads(owner.GET_PRIMARY_ASSISTANT, quick=True)
def primary_assistant(tx: Transaction, _admin: Admin, request: wire.InSpace) -> wire.PrimaryAssistant:
    space = get(tx, request.space_id)
    chosen = space.primary_assistant_id
    return wire.PrimaryAssistant(
        space_id=space.space_id,
        revision=space.primary_assistant_revision,
        primary_assistant=actors.names(tx, [chosen])[chosen] if chosen else None,
    )


@writes(owner.SET_PRIMARY_ASSISTANT)
def set_primary_assistant(tx: Transaction, admin: Admin, request: wire.SetPrimaryAssistant) -> wire.PrimaryAssistant:
    space = get(tx, request.space_id)
    require_revision(request.expected_revision, space.primary_assistant_revision, "The primary assistant")
    if request.actor_id and actors.get_active(tx, space.space_id, request.actor_id).kind != "agent":
        raise invalid("`actor_id` must name an Actor of kind `agent`.").because("not_an_agent")
    tx.update(
        Space,
        {"space_id": space.space_id},
        primary_assistant_id=request.actor_id,
        primary_assistant_revision=space.primary_assistant_revision + 1,
    )
    return primary_assistant(tx, admin, request)
