"""What is a person's own in every Space: her name, her password and her language."""

from sqlalchemy import select, update

from waypost.contract.errors import forbidden, invalid
from waypost.contract.operations import people
from waypost.contract.owner import people as wire
from waypost.core.identity import actors, sign_ins
from waypost.core.identity.callers import Admin
from waypost.core.identity.sign_ins import Credentials
from waypost.core.invitations import invitations
from waypost.core.runtime.rules import reads, writes
from waypost.core.runtime.staging import staged
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import people as tables
from waypost.store.tables.people import Membership, Person
from waypost.store.tables.server import AdminSession

# No person has this id. Credentials with it take as long to refuse a password as a person's do.
_NOBODY = "per_none"
_ANYONE = select(tables.people.c.person_id).limit(1)


def name_key(name: str) -> str:
    return actors.handle_key(name).strip().removeprefix("@")


def named(tx: Transaction, name: str) -> Person | None:
    # A form may send anything, and PostgreSQL takes no NUL.
    return tx.get(Person, name_key=name_key(name)) if name.isprintable() else None


def credentials_of(tx: Transaction, name: str) -> Credentials:
    person = named(tx, name)
    return sign_ins.credentials(tx, person.person_id if person else _NOBODY)


def set_password(tx: Transaction, person_id: str, digest: str | None) -> None:
    """Her sign-ins and links were bound to the old one, so they end."""
    tx.update(Person, {"person_id": person_id}, password_digest=digest)
    tx.signals.add(sign_ins.SIGN_INS_CHANGED)


def withdraw_resets(tx: Transaction, person_id: str) -> None:
    """Only the newest link for a reset password works, whichever of her Spaces it was made in."""
    for membership in tx.find(Membership, person_id=person_id):
        invitations.withdraw_people(tx, membership.space_id, person_id=person_id)


def has_people(tx: Transaction) -> bool:
    return tx.scalar(_ANYONE) is not None


def forget_passwords(tx: Transaction) -> int:
    return tx.run(update(tables.people).values(password_digest=None))


@reads(people.GET_ACCOUNT, quick=True)
def get(tx: Transaction, admin: Admin, _request: object) -> wire.Account:
    return wire.Account.model_validate(tx.one(Person, person_id=_own_id(admin)), from_attributes=True)


@writes(people.SET_LANGUAGE, recorded=False)
def set_language(tx: Transaction, admin: Admin, request: wire.SetLanguage) -> wire.Account:
    tx.update(Person, {"person_id": _own_id(admin)}, language=request.language)
    return get(tx, admin, request)


@writes(people.CHANGE_PASSWORD)
def change_password(tx: Transaction, admin: Admin, request: wire.ChangePassword) -> wire.Account:
    person_id = _own_id(admin)
    current = sign_ins.credentials(tx, person_id)
    if not staged(tx, ("check", current.password_hash), lambda _: current.is_password(request.current_password)):
        raise forbidden("`current_password` is not your password.").because("wrong_password")
    set_password(tx, person_id, staged(tx, "hash", lambda _: sign_ins.hash_of(request.password)))
    fingerprint = sign_ins.credentials(tx, person_id).fingerprint
    tx.update(AdminSession, {"session_id": admin.sign_in_id}, admin_secret_fingerprint=fingerprint)
    return get(tx, admin, request)


def _own_id(admin: Admin) -> str:
    if admin.person_id is None:
        raise invalid("The admin has no account. `password.set` sets the admin's password.").because("no_account")
    return admin.person_id
