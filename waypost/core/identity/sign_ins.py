"""Sign-ins. Each is bound to the admin secret and to its holder's password, so changing either ends it."""

import base64
import hashlib
import hmac
import secrets
from typing import NamedTuple

import bcrypt
from sqlalchemy import bindparam, delete

from waypost.contract.errors import Code, WaypostError, forbidden
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import CreateSignInLink, PasswordState, SetPassword, SignInLink
from waypost.core.identity.callers import Admin
from waypost.core.people import roles
from waypost.core.runtime import server_values
from waypost.core.runtime.rules import writes
from waypost.core.runtime.staging import staged
from waypost.data_folder import DataFolder
from waypost.settings import MIN_SECRET_LENGTH, Settings
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import server
from waypost.store.tables.people import Person
from waypost.store.tables.server import AdminSession, admin_sessions, sign_in_links

SIGN_INS_CHANGED = "sign-ins"
LINK_SECONDS = 300

_DELETE_EXPIRED = [
    delete(table).where(table.c.expires_at < bindparam("now")) for table in (admin_sessions, sign_in_links)
]


class NewSignIn(NamedTuple):
    cookie: str
    admin: Admin


class Credentials(NamedTuple):
    secret: str
    password_hash: str | None
    # None for the admin's.
    person_id: str | None = None

    @property
    def fingerprint(self) -> str:
        return _keyed(self.secret, f"{self.person_id or 'sign-in'} {self.password_hash}")

    def is_secret(self, given: str) -> bool:
        return self.person_id is None and hmac.compare_digest(_digest(given.strip()), _digest(self.secret))

    def is_password(self, given: str) -> bool:
        """Slow on purpose: keep it off the loop."""
        if self.password_hash:
            return bcrypt.checkpw(_for_bcrypt(given), self.password_hash.encode())
        if self.person_id:
            # Take as long for an unknown name as for a wrong password.
            hash_of(given)
        return False


def hash_of(password: str) -> str:
    """Slow on purpose: keep it off the loop."""
    return bcrypt.hashpw(_for_bcrypt(password), bcrypt.gensalt()).decode()


def signed_out() -> WaypostError:
    return WaypostError(Code.UNAUTHENTICATED, "This needs the admin secret or a live sign-in. Sign in again.")


def admin_secret(settings: Settings) -> str | None:
    """Read afresh each time, so that a rotation holds at once."""
    if settings.admin_secret:
        return settings.admin_secret.get_secret_value()
    return DataFolder(settings.data).admin_secret()


def credentials(tx: Transaction, person_id: str | None = None) -> Credentials:
    secret = admin_secret(tx.settings)
    if secret is None or len(secret) < MIN_SECRET_LENGTH:
        raise signed_out()
    if person_id:
        person = tx.get(Person, person_id=person_id)
        return Credentials(secret, person.password_digest if person else None, person_id)
    # The admin's password counts only under the secret that it was set with: whoever stole that may have set it.
    set_under, _, password_hash = (server_values.get(tx, server_values.PASSWORD) or "").partition(" ")
    return Credentials(secret, password_hash if set_under == _keyed(secret, "password") else None)


def by_secret(tx: Transaction, given: str) -> Admin:
    current = credentials(tx)
    if not current.is_secret(given):
        raise signed_out()
    return Admin(current.fingerprint)


def by_cookie(tx: Transaction, cookie: str) -> Admin:
    return _admit(tx, tx.get(AdminSession, session_digest=_digest(cookie)))


def by_id(tx: Transaction, sign_in_id: str) -> Admin:
    return _admit(tx, tx.get(AdminSession, session_id=sign_in_id))


def recheck(tx: Transaction, admin: Admin) -> None:
    if admin.sign_in_id is None:
        _admitted(tx, admin.fingerprint, None)
    elif by_id(tx, admin.sign_in_id).standings != admin.standings:
        raise forbidden("Your role changed while this was under way. Try again.").because("role_changed")


def start(tx: Transaction, fingerprint: str, person_id: str | None = None) -> NewSignIn:
    expires_at = clock.later(tx.now, tx.settings.sign_in_hours * 3600)
    admin = _admitted(tx, fingerprint, person_id, clock.new_id("ses"), expires_at)
    for statement in _DELETE_EXPIRED:
        tx.run(statement, now=tx.now)
    cookie = secrets.token_urlsafe(32)
    tx.insert(
        AdminSession,
        session_id=admin.sign_in_id,
        session_digest=_digest(cookie),
        admin_secret_fingerprint=fingerprint,
        created_at=tx.now,
        expires_at=expires_at,
        person_id=person_id,
    )
    return NewSignIn(cookie, admin)


def start_by_link(tx: Transaction, code: str) -> NewSignIn:
    link = tx.get(server.SignInLink, code_digest=_digest(code))
    if link is None or link.expires_at <= tx.now:
        raise WaypostError(Code.UNAUTHENTICATED, "This link has been used or has expired. Run `waypost open` again.")
    tx.delete(server.SignInLink, code_digest=link.code_digest)
    return start(tx, link.admin_secret_fingerprint, link.person_id)


def end(tx: Transaction, sign_in_id: str) -> None:
    tx.update(AdminSession, {"session_id": sign_in_id}, revoked_at=tx.now)
    tx.signals.add(SIGN_INS_CHANGED)


def end_all(tx: Transaction, person_id: str | None) -> None:
    """Every sign-in and unused link of one person, or of the admin."""
    for table in (admin_sessions, sign_in_links):
        tx.run(delete(table).where(table.c.person_id == person_id if person_id else table.c.person_id.is_(None)))
    tx.signals.add(SIGN_INS_CHANGED)


@writes(owner.CREATE_SIGN_IN_LINK)
def create_link(tx: Transaction, admin: Admin, _request: CreateSignInLink) -> SignInLink:
    code, expires_at = secrets.token_urlsafe(32), clock.later(tx.now, LINK_SECONDS)
    tx.insert(
        server.SignInLink,
        code_digest=_digest(code),
        admin_secret_fingerprint=admin.fingerprint,
        expires_at=expires_at,
        person_id=admin.person_id,
    )
    return SignInLink(url=f"{tx.settings.dashboard_origin}/admin/sign-in?code={code}", expires_at=expires_at)


@writes(owner.SET_PASSWORD)
def set_password(tx: Transaction, _admin: Admin, request: SetPassword) -> PasswordState:
    stored = None
    if password := request.password:
        password_hash = staged(tx, "hash", lambda _: hash_of(password))
        stored = f"{_keyed(credentials(tx).secret, 'password')} {password_hash}"
    server_values.put(tx, server_values.PASSWORD, stored)
    # Otherwise removing the password would restore the earlier fingerprint, and revive its sign-ins.
    end_all(tx, None)
    return PasswordState(password_set=stored is not None)


def _admit(tx: Transaction, session: AdminSession | None) -> Admin:
    if session is None or session.revoked_at or session.expires_at <= tx.now:
        raise signed_out()
    return _admitted(tx, session.admin_secret_fingerprint, session.person_id, session.session_id, session.expires_at)


def _admitted(
    tx: Transaction,
    fingerprint: str,
    person_id: str | None,
    sign_in_id: str | None = None,
    expires_at: str | None = None,
) -> Admin:
    """A person who is in no Space is not let in."""
    standings = roles.standings(tx, person_id) if person_id else ()
    if not hmac.compare_digest(fingerprint, credentials(tx, person_id).fingerprint) or (person_id and not standings):
        raise signed_out()
    return Admin(fingerprint, sign_in_id, expires_at, person_id, standings)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _keyed(secret: str, purpose: str) -> str:
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


def _for_bcrypt(password: str) -> bytes:
    """Hashed first, because bcrypt takes at most 72 bytes, which is only 24 Chinese characters."""
    return base64.b64encode(hashlib.sha256(password.encode()).digest())
