"""Inviting a person, and letting her in.

Whoever invites could open the link herself. So it proves nothing about who opens it: it gives a place in one Space, to
a new account or to one whose password is given. Only the admin's link for a reset password changes an account.
"""

from typing import NamedTuple
from urllib.parse import urlencode

from sqlalchemy import bindparam, update

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.invitations import inviting as wire
from waypost.contract.invitations.addresses import is_local
from waypost.contract.operations import invitations as operations
from waypost.contract.owner.provisioning import NewActor
from waypost.core.identity import actors, sign_ins, spaces, tokens
from waypost.core.identity.callers import OWNER_HANDLE, Admin
from waypost.core.identity.sign_ins import Credentials, NewSignIn
from waypost.core.invitations import invitations
from waypost.core.mail import addressing
from waypost.core.people import accounts, managing
from waypost.core.runtime import audit
from waypost.core.runtime.rules import writes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor
from waypost.store.tables.invitations import Invitation
from waypost.store.tables.mail import IS_UNREAD, obligations
from waypost.store.tables.people import Membership, Person

_FILL_INBOX = (
    update(obligations)
    .where(obligations.c.recipient_id == bindparam("actor_id"), obligations.c.archive_id.is_(None))
    .values(in_inbox=True)
)
_MARK_NEW = _FILL_INBOX.where(IS_UNREAD).values(unseen_by_owner=True)


class Offer(NamedTuple):
    """What an open invitation tells whoever holds its link."""

    space_id: str
    space_name: str
    # The name to sign in with: a suggestion, except for a reset password.
    name: str
    # None if it sets a password that the admin has reset.
    role: str | None


@writes(operations.INVITE_PERSON, quick=False)
def invite(tx: Transaction, admin: Admin, request: wire.InvitePerson) -> wire.NewInvitation:
    actor_id = _actor_for(tx, request)
    return _with_link(tx, request, actor_id, role=request.role, inviter_id=admin.person_id)


@writes(operations.RESET_PASSWORD, quick=False)
def reset_password(tx: Transaction, _admin: Admin, request: wire.ResetPassword) -> wire.NewInvitation:
    membership = managing.named(tx, request)
    actors.get_active(tx, membership.space_id, membership.actor_id)
    accounts.set_password(tx, membership.person_id, None)
    accounts.withdraw_resets(tx, membership.person_id)
    audit.note(tx, actor_id=membership.actor_id)
    return _with_link(tx, request, membership.actor_id, person_id=membership.person_id)


def _actor_for(tx: Transaction, request: wire.InvitePerson) -> str:
    handle = "-".join(request.name.split()).removeprefix("@")
    found = addressing.find(tx, request.space_id, handle)
    if found is None:
        new = NewActor(space_id=request.space_id, display_name=request.name.strip().removeprefix("@") or request.name)
        return actors.add(tx, new, "user").actor_id
    if found.kind != "user" or found.actor_id == spaces.get(tx, request.space_id).owner_id:
        raise invalid(f"The handle @{handle} is taken in this Space. Pick another name.").because(
            "handle_taken", handle=handle
        )
    if found.is_person:
        raise invalid(
            f"@{found.handle} has joined this Space already. If she has forgotten her password, the admin can reset it."
        ).because("joined_already", handle=found.handle)
    if found.disabled:
        actors.require_not_retired(tx, found.actor_id)
        # She was removed earlier. Enabling her Actor must not bring its old tokens back to life.
        tokens.end_all_of(tx, found.actor_id)
        actors.switch(tx, found.actor_id, disabled=False)
    return found.actor_id


def _with_link(tx: Transaction, request: wire.Invite, actor_id: str, **columns: str | None) -> wire.NewInvitation:
    invitations.withdraw_people(tx, request.space_id, actor_id=actor_id)
    invitation, secret = invitations.add(tx, request, "person", uses=1, actor_id=actor_id, **columns)
    origin = tx.settings.dashboard_origin
    url = f"{origin}{wire.INVITATION_PAGE}?{urlencode({'code': secret})}"
    return wire.NewInvitation(
        **invitation.model_dump(), code=secret, url=url, addresses=[origin], local_only=is_local(origin)
    )


def offer(tx: Transaction, code: str) -> Offer:
    invitation = _open(tx, code)
    name = tx.one(Actor, actor_id=invitation.actor_id).handle
    if invitation.person_id:
        name = tx.one(Person, person_id=invitation.person_id).name
    return Offer(invitation.space_id, spaces.get(tx, invitation.space_id).display_name, name, invitation.role)


def _open(tx: Transaction, code: str) -> Invitation:
    invitation = invitations.by_secret(tx, code, "person")
    invitations.require_open(invitation)
    return invitation


def name_taken() -> WaypostError:
    return invalid(
        "Someone signs in with this name already. If that is you, give your password; if not, choose another name."
    ).because("name_taken")


def join_as_new(tx: Transaction, request: wire.Accept, password_digest: str) -> NewSignIn:
    """She has chosen a password: for a new account, or for her own if the invitation is the admin's reset."""
    invitation, name = _open(tx, request.code), request.name.strip().removeprefix("@")
    if invitation.person_id:
        invitations.use(tx, invitation)
        accounts.set_password(tx, invitation.person_id, password_digest)
        return _sign_in(tx, invitation.person_id)
    actors.require_well_formed(name)
    if accounts.name_key(name) == OWNER_HANDLE or accounts.named(tx, name):
        raise name_taken()
    person_id = clock.new_id("per")
    account = {"name": name, "name_key": accounts.name_key(name), "password_digest": password_digest}
    tx.insert(Person, person_id=person_id, **account, created_at=tx.now)
    _admit(tx, invitation, person_id)
    return _sign_in(tx, person_id)


def join_as_known(tx: Transaction, code: str, proven: Credentials) -> NewSignIn:
    """`proven` are those whose password she has given. If they have changed since, signing in fails and undoes this."""
    invitation, person_id = _open(tx, code), proven.person_id or ""
    if tx.get(Membership, person_id=person_id, space_id=invitation.space_id):
        raise invalid("You are in this Space already, under another handle. Just sign in.").because("in_space_already")
    _admit(tx, invitation, person_id)
    return sign_ins.start(tx, proven.fingerprint, person_id)


def _admit(tx: Transaction, invitation: Invitation, person_id: str) -> None:
    actor = actors.get_active(tx, invitation.space_id, invitation.actor_id or "")
    invitations.use(tx, invitation)
    audit.record_join(tx, "person.join", actor, invitation_id=invitation.invitation_id, role=invitation.role)
    # From now on, what this Actor signs is hers alone.
    tokens.end_all_of(tx, actor.actor_id)
    tx.insert(
        Membership,
        actor_id=actor.actor_id,
        person_id=person_id,
        space_id=actor.space_id,
        consumer_id=actors.add_consumer(tx, actor.space_id, actor.actor_id).consumer_id,
        role=invitation.role,
        created_at=tx.now,
    )
    for statement in (_FILL_INBOX, _MARK_NEW):
        tx.run(statement, actor_id=actor.actor_id)
    # Later writes of this batch must see that the Actor is a person now.
    tx.memo.clear()
    tx.signals.add(sign_ins.SIGN_INS_CHANGED)


def _sign_in(tx: Transaction, person_id: str) -> NewSignIn:
    return sign_ins.start(tx, sign_ins.credentials(tx, person_id).fingerprint, person_id)
