"""Actors, their handles, and their Consumers."""

import itertools
import unicodedata
from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam, exists, literal_column, or_, select

from waypost.contract.errors import forbidden, invalid, not_found
from waypost.contract.identity import TEAM_HANDLES
from waypost.contract.light.choices import OUTSIDE_PREFIX
from waypost.contract.operations import owner
from waypost.contract.owner import provisioning as wire
from waypost.core.crossing import announcing
from waypost.core.identity import naming
from waypost.core.identity.access import TOKEN_IS_LIVE
from waypost.core.identity.callers import OWNER_HANDLE, Admin
from waypost.core.identity.sign_ins import SIGN_INS_CHANGED
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, Consumer, actors, tokens
from waypost.store.tables.people import memberships

SYSTEM_HANDLE = "waypost"
MAX_HANDLE_LENGTH = 64
# Added to a retired Actor's handle once another takes that. No new handle can hold a `~`.
_RETIRED_MARK = "~retired"

# A literal, since SQLite plans a LIKE anew each time that its pattern is a parameter.
READS_MAIL = tokens.c.scopes.like(literal_column("'%message.read%'"))
# Whether someone signs in as this Actor.
IS_PERSON = (actors.c.kind == literal_column("'user'")) & or_(
    actors.c.handle_key == OWNER_HANDLE, exists().where(memberships.c.actor_id == actors.c.actor_id)
)
IS_OUTSIDE = actors.c.kind == literal_column("'outside'")
# A person reads mail in the dashboard, and an outside Actor on its own server; anyone else needs a live token. It needs
# the parameter `now`.
CAN_READ = or_(
    IS_PERSON,
    IS_OUTSIDE,
    exists().where(tokens.c.actor_id == actors.c.actor_id, TOKEN_IS_LIVE, READS_MAIL),
).label("can_read")
IS_CURRENT = actors.c.retired_at.is_(None)
_RETIRED = select(*actors.c["actor_id", "handle"]).where(actors.c.space_id == bindparam("space_id"), ~IS_CURRENT)
_NAMES = select(*actors.c["actor_id", "handle", "display_name", "kind", "disabled", "retired_at"]).where(
    one_of(actors.c.actor_id, "ids")
)
_DISPLAY_NAMES = select(actors.c.display_name).where(
    actors.c.space_id == bindparam("space_id"), actors.c.kind != "group", actors.c.kind != "system", IS_CURRENT
)
_COUNTS = select(*actors.c["unread_count", "owed_count"]).where(actors.c.actor_id == bindparam("actor_id"))


def handle_key(handle: str) -> str:
    return unicodedata.normalize("NFKC", handle).casefold()


def is_outside(actor_id: str) -> bool:
    return actor_id.startswith(OUTSIDE_PREFIX)


def get(tx: Transaction, space_id: str, actor_id: str) -> Actor:
    actor = tx.get(Actor, actor_id=actor_id)
    if actor is None or actor.space_id != space_id:
        raise not_found("Actor")
    return actor


def get_member(tx: Transaction, space_id: str, actor_id: str) -> Actor:
    """An Actor that can act in this Space: not a group, the sender of notices, or a linked server's."""
    actor = get(tx, space_id, actor_id)
    if actor.kind == "system":
        raise forbidden(f"@{actor.handle} only sends the mailbox's own notices. Pick another Actor.").because(
            "system_actor", handle=actor.handle
        )
    if actor.kind == "group":
        raise forbidden(f"@{actor.handle} is a group. Pick one Actor.").because("is_group", handle=actor.handle)
    require_own(actor.actor_id, actor.handle)
    return actor


def require_own(actor_id: str, handle: str) -> None:
    if is_outside(actor_id):
        raise forbidden(f"@{handle} is on another server, and only mail reaches it. Pick one of this Space.").because(
            "is_outside", handle=handle
        )


def require_not_retired(tx: Transaction, actor_id: str) -> None:
    actor = tx.one(Actor, actor_id=actor_id)
    if actor.retired_at:
        raise forbidden(f"@{actor.handle} is retired, and that is for good. Add a new agent in its place.").because(
            "is_retired", handle=actor.handle
        )


def get_active(tx: Transaction, space_id: str, actor_id: str) -> Actor:
    actor = get_member(tx, space_id, actor_id)
    if actor.disabled:
        require_not_retired(tx, actor_id)
        raise forbidden(f"@{actor.handle} is disabled. Enable it first.").because("is_disabled", handle=actor.handle)
    return actor


def names(tx: Transaction, actor_ids: Iterable[str]) -> dict[str, wire.ActorName]:
    return {row.actor_id: wire.ActorName(**row._asdict()) for row in tx.rows(_NAMES, ids=list(set(actor_ids)))}


def handles(tx: Transaction, actor_ids: Iterable[str]) -> dict[str, str]:
    return {row.actor_id: row.handle for row in tx.rows(_NAMES, ids=list(set(actor_ids)))}


def handle_of(tx: Transaction, actor_id: str) -> str:
    return handles(tx, [actor_id])[actor_id]


def mail_counts(tx: Transaction, actor_id: str) -> dict[str, Any]:
    return tx.row(_COUNTS, actor_id=actor_id)._asdict()


def view(actor: Actor) -> wire.Actor:
    return wire.Actor.model_validate(actor, from_attributes=True)


def consumer_view(consumer: Consumer, disabled: bool) -> wire.Consumer:
    return wire.Consumer(
        space_id=consumer.space_id,
        consumer_id=consumer.consumer_id,
        actor_id=consumer.actor_id,
        view="inbox" if consumer.view == "inbox" else "space_log",
        filter=wire.FeedFilter.model_validate(from_json(consumer.feed_filter) or {}),
        disabled=disabled,
        created_at=consumer.created_at,
    )


def insert(
    tx: Transaction,
    space_id: str,
    actor_id: str,
    kind: str,
    handle: str,
    display_name: str,
    description: str,
    *,
    key: str | None = None,
) -> None:
    tx.insert(
        Actor,
        actor_id=actor_id,
        space_id=space_id,
        kind=kind,
        handle=handle,
        handle_key=key or handle_key(handle),
        display_name=display_name,
        description=description,
        created_at=tx.now,
    )


def add(tx: Transaction, request: wire.NewActor, kind: str) -> Actor:
    naming.require_one_line(request.description)
    if request.handle:
        handle = _free_handle(tx, request.space_id, request.handle)
    else:
        handle = _derived_handle(tx, request.space_id, request.display_name, kind)
    actor_id, name = clock.new_id("act"), request.display_name
    # A group is known by its handle alone.
    if kind != "group":
        name = naming.free_name(name, tx.scalars(_DISPLAY_NAMES, space_id=request.space_id), exact=request.exact_name)
    insert(tx, request.space_id, actor_id, kind, handle, name, request.description)
    _mark_former_holders(tx, request.space_id, handle)
    return tx.one(Actor, actor_id=actor_id)


def _mark_former_holders(tx: Transaction, space_id: str, handle: str) -> None:
    """Mark each retired Actor that had this handle, so that nobody takes its mail for the new holder's."""
    for former in retired_called(tx, space_id, handle):
        tx.update(Actor, {"actor_id": former.actor_id}, handle=former.handle + _RETIRED_MARK)


def retired_called(tx: Transaction, space_id: str, handle: str) -> list[Any]:
    """The `actor_id` and `handle` of each retired Actor whose mail shows this handle."""
    return [row for row in tx.rows(_RETIRED, space_id=space_id) if handle_key(row.handle) == handle_key(handle)]


def give_up_handle(tx: Transaction, actor_id: str) -> None:
    """Disable it for good, and let another take its handle. Its mail still shows that handle."""
    # No handle begins with a hyphen, so nothing is found by this key.
    tx.update(Actor, {"actor_id": actor_id}, disabled=True, handle_key=f"-{actor_id}")


def handle_as_given(actor: Actor) -> str:
    """Without the mark that a retired Actor's gets here. A linked server knows it only by this."""
    return actor.handle.removesuffix(_RETIRED_MARK)


def add_consumer(
    tx: Transaction,
    space_id: str,
    actor_id: str,
    view: str = "inbox",
    feed_filter: wire.FeedFilter | None = None,
    consumer_id: str | None = None,
) -> Consumer:
    consumer_id = consumer_id or clock.new_id("con")
    narrows = feed_filter and any(values for _, values in feed_filter)
    tx.insert(
        Consumer,
        consumer_id=consumer_id,
        space_id=space_id,
        actor_id=actor_id,
        view=view,
        feed_filter=feed_filter.model_dump_json() if feed_filter and narrows else None,
        created_at=tx.now,
    )
    return tx.one(Consumer, consumer_id=consumer_id)


def _fits_handle(character: str) -> bool:
    """Letters, their marks and digits of any script, but none of those that are drawn as nothing."""
    name = unicodedata.name(character, "")
    is_invisible = "FILLER" in name or "VARIATION SELECTOR" in name or "JOINER" in name
    return character in "._-" or (unicodedata.category(character)[0] in "LMN" and not is_invisible)


def _is_taken(tx: Transaction, space_id: str, handle: str) -> bool:
    # Mail is addressed by handle or by id, so a handle must not equal another Actor's id.
    key = handle_key(handle)
    return key in TEAM_HANDLES or bool(
        tx.get(Actor, space_id=space_id, handle_key=key) or tx.get(Actor, space_id=space_id, actor_id=key)
    )


def require_well_formed(handle: str) -> None:
    if len(handle) > MAX_HANDLE_LENGTH or not handle[:1].isalnum() or not all(map(_fits_handle, handle)):
        raise invalid(
            f"`handle` must start with a letter or digit, and be at most {MAX_HANDLE_LENGTH} letters, digits, "
            "`.`, `_` or `-`, in any script."
        ).because("bad_handle", limit=MAX_HANDLE_LENGTH)


def _free_handle(tx: Transaction, space_id: str, handle: str) -> str:
    require_well_formed(handle)
    if _is_taken(tx, space_id, handle):
        raise invalid(f"The handle @{handle} is taken in this Space. Pick another.").because(
            "handle_taken", handle=handle
        )
    return handle


def _derived_handle(tx: Transaction, space_id: str, display_name: str, kind: str) -> str:
    words = "".join(letter if _fits_handle(letter) else " " for letter in handle_key(display_name)).split()
    stem = "-".join(words)[: MAX_HANDLE_LENGTH - 8].strip("._-") or kind
    candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(handle for handle in candidates if not _is_taken(tx, space_id, handle))


@writes(owner.CREATE_ACTOR, quick=False)
def create(tx: Transaction, _admin: Admin, request: wire.CreateActor) -> wire.Actor:
    return view(add(tx, request, request.kind))


@writes(owner.EDIT_ACTOR, quick=False)
def edit(tx: Transaction, _admin: Admin, request: wire.EditActor) -> wire.Actor:
    actor = get_member(tx, request.space_id, request.actor_id)
    taken = tx.scalars(_DISPLAY_NAMES, space_id=actor.space_id)
    tx.update(
        Actor, {"actor_id": actor.actor_id}, **naming.edited(tx, request, actor.display_name, actor.description, taken)
    )
    announcing.changed(tx, actor.actor_id)
    return view(get(tx, actor.space_id, actor.actor_id))


def switch(tx: Transaction, actor_id: str, disabled: bool) -> wire.ActorSwitch:
    tx.update(Actor, {"actor_id": actor_id}, disabled=disabled)
    tx.signals.update((actor_id, SIGN_INS_CHANGED))
    announcing.changed(tx, actor_id)
    return wire.ActorSwitch(actor_id=actor_id, disabled=disabled)
