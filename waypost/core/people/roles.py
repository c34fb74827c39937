"""Who has which role in which Space."""

from sqlalchemy import bindparam, select

from waypost.contract.errors import forbidden, not_found, role_too_low
from waypost.contract.operations.operation import Role, covers
from waypost.core.identity.callers import Admin, Standing
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space, actors
from waypost.store.tables.people import Membership, memberships, people

_membership = memberships.c
_STANDINGS = (
    select(*_membership["space_id", "role", "actor_id"], actors.c.handle, _membership.consumer_id)
    .where(_membership.person_id == bindparam("person_id"), actors.c.actor_id == _membership.actor_id)
    .where(~actors.c.disabled)
    .order_by(_membership.space_id)
)
_CAN_SIGN_IN = select(people.c.person_id).where(
    _membership.actor_id == bindparam("actor_id"),
    actors.c.actor_id == _membership.actor_id,
    ~actors.c.disabled,
    people.c.person_id == _membership.person_id,
    people.c.password_digest.is_not(None),
)


def standings(tx: Transaction, person_id: str) -> tuple[Standing, ...]:
    return tuple(Standing(*row) for row in tx.rows(_STANDINGS, person_id=person_id))


def can_sign_in(tx: Transaction, actor_id: str) -> bool:
    return tx.scalar(_CAN_SIGN_IN, actor_id=actor_id) is not None


def require(held: Role | None, needed: Role) -> None:
    """A Space in which the caller has no role looks like one that does not exist."""
    if held is None:
        raise not_found("Space")
    if not covers(held, needed):
        raise role_too_low(needed)


def is_an_owner(tx: Transaction, owner_id: str, actor_id: str) -> bool:
    """Whether the Actor is its Space's `owner`, whose id is given, or a person who has that role."""
    return actor_id == owner_id or tx.get(Membership, actor_id=actor_id, role="owner") is not None


def require_may_speak_for(tx: Transaction, admin: Admin, space_id: str, actor_id: str) -> None:
    """What a person signs must be her own act. So an owner can't take a token or the backlog of another person."""
    space = tx.one(Space, space_id=space_id)
    is_a_person = actor_id == space.owner_id or tx.get(Membership, actor_id=actor_id)
    if is_a_person and admin.person_id and actor_id != admin.actor_in(space):
        raise forbidden(
            "This Actor is another person's. Only that person, or the server's admin, may do this."
        ).because("another_person")
