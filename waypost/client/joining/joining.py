"""Trading a code for a token, and keeping that in the right profile."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import httpx
from filelock import FileLock

from waypost.client.addresses import Addresses
from waypost.client.connection import CONNECT_SECONDS, data_of
from waypost.client.errors import LocalError, NotReached
from waypost.client.files import replacing
from waypost.client.joining import seat_key
from waypost.client.joining.trust import trust_for
from waypost.client.profiles import Profile, find_profile, prepare_profiles, private_folder, saved_profiles
from waypost.client.renewal import Renewal
from waypost.client.tls import Tls
from waypost.contract.errors import Code, WaypostError
from waypost.contract.identity import Description
from waypost.contract.invitations.code import InvitationCode
from waypost.contract.invitations.joining import JOIN_PATH, Join, Joined

_AGAIN = "Run the same command again here: this machine can repeat a join, and no other can."


class Outcome(NamedTuple):
    profile: Profile
    me: Description
    # The agent's other profiles here whose token had ended, and which now hold the new one.
    also_updated: list[str]


def join(code: InvitationCode, name: str | None, headers: dict[str, str], *, may_replace: bool = False) -> Outcome:
    prepare_profiles()
    here = [saved for saved in saved_profiles() if {saved.url, *saved.fallback_urls} & set(code.addresses)]
    # What it takes to get past the server's proxy or its TLS is the same as for any agent that is here already.
    usual = Tls.from_environment().absolute()
    usual = next((saved.tls for saved in here if not saved.tls.is_seat), usual) if usual == Tls() else usual
    # But a proxy's headers are secrets, so they go to no address that their profile doesn't name.
    naming_all = (saved for saved in here if {saved.url, *saved.fallback_urls}.issuperset(code.addresses))
    headers = headers or next((saved.headers for saved in naming_all), {})
    joined, tls, (url, *fallback_urls) = _ask(code, usual, headers)
    identity = joined.handle, joined.actor_id, joined.consumer_id, joined.token_id
    new = Profile(name, url, joined.token, fallback_urls, tls, *identity, headers)
    own = [saved for saved in here if saved.consumer_id == joined.consumer_id]
    meant = next((saved for saved in own if _is_meant(saved, joined, name)), None)
    # The new token's first call ends the token that it replaces, so it is saved before that call if it is clear where.
    # A profile from `login` doesn't know its token's id: which one was replaced shows only once its token has ended.
    is_known = bool(meant or name or not own)
    if is_known:
        new = _save(new, meant, may_replace)
    with new.client() as client:
        me = client.describe()
    ended = [saved for saved in own if saved.name != new.name and _has_ended(saved, new)]
    if not is_known:
        new = _save(new, ended.pop(0) if ended else None, may_replace)
    for saved in ended:
        _save(new, saved, may_replace)
    return Outcome(new, me, [saved.name or "" for saved in ended])


def _ask(code: InvitationCode, usual: Tls, headers: dict[str, str]) -> tuple[Joined, Tls, list[str]]:
    """Also returns the certificates and the addresses for the profile."""
    machine_secret = _kept(code, lambda: secrets.token_hex(32).encode(), "joins").read_text()
    request = Join(machine_secret=machine_secret)

    def attempt(http: httpx.Client) -> Joined:
        timeout = httpx.Timeout(45, connect=CONNECT_SECONDS)
        return Joined.model_validate(
            data_of(http.post(JOIN_PATH, json=request.model_dump(exclude_none=True), timeout=timeout))
        )

    try:
        tls = trust_for(code, usual)
        key_file = _kept(code, seat_key.new, "seats", suffix=".key") if tls.seat_authority else None
        if key_file:
            request = Join(machine_secret=machine_secret, certificate_request=seat_key.certificate_request(key_file))
        with closing(Addresses(code.addresses, code.secret, tls, headers)) as addresses:
            joined = addresses.exchange(attempt)
    except NotReached as fault:
        raise type(fault)(f"{fault} {_only_there(code) or _AGAIN}") from fault
    except WaypostError as refusal:
        # Another Waypost may run on this machine, at the same loopback address.
        if refusal.code == Code.UNAUTHENTICATED and "state" not in refusal.details:
            refusal.message = f"{refusal.message} {_only_there(code)}".strip()
        raise
    if not (key_file and joined.seat):
        return joined, tls, code.addresses
    certificate = key_file.with_suffix(".pem")
    urls = Renewal(certificate).keep(joined.seat, addresses.answered or "")
    return joined, tls._replace(client_cert=certificate, client_key=key_file), urls


def _only_there(code: InvitationCode) -> str:
    if not code.is_local_only:
        return ""
    return (
        f"{code.addresses[0]} is a loopback address, so this code works only on the server's own machine. If this is "
        "that machine, run the command again once the server answers. For any other, the owner must give the server "
        "an address that others can reach, and invite again: see docs/other-machines.md."
    )


def _kept(code: InvitationCode, make: Callable[[], bytes], kind: str, suffix: str = "") -> Path:
    """A secret for this code, on disk before the server is asked, so that a join with a lost answer can be repeated."""
    folder = private_folder(kind)
    path = folder / (hashlib.sha256(code.secret.encode()).hexdigest()[:32] + suffix)
    with FileLock(folder / "lock"):
        if not path.exists():
            with replacing(path, 0o600) as file:
                file.write(make())
    return path


def _is_meant(saved: Profile, joined: Joined, name: str | None) -> bool:
    if name:
        return saved.name == name
    return saved.token_id is not None and saved.token_id in (joined.token_id, joined.replaces_id)


def _has_ended(saved: Profile, new: Profile) -> bool:
    works = saved.works()
    # It may trust a certificate that the server no longer has, so its token is also tried by the new way in.
    return (new._replace(token=saved.token).works() if works is None else works) is False


def _save(new: Profile, earlier: Profile | None, may_replace: bool) -> Profile:
    if earlier:
        # A seat's token is refused at any address but the seats listener's, which the server has just listed.
        known = [] if new.tls.is_seat or earlier.tls.is_seat else [earlier.url, *earlier.fallback_urls]
        fallback_urls = dict.fromkeys([*new.fallback_urls, *known])
        fallback_urls.pop(new.url, None)
        return new._replace(name=earlier.name, fallback_urls=list(fallback_urls)).save_new()
    # A restored copy of a server has the same ids as its original, so the same id at another address proves nothing.
    alike = [saved for saved in saved_profiles() if saved.consumer_id == new.consumer_id]
    held = find_profile(new.name) if new.name else next(iter(alike), None)
    if held and not may_replace:
        raise LocalError(
            f"The profile `{held.name}` is {held.handle or 'an agent'} at {held.url}, and was left as it is. "
            f"The code is now this machine's: run the command again with another --profile for {new.handle} at "
            f"{new.url}, or with --replace, after which every project that uses `{held.name}` acts as that one."
        )
    return new._replace(name=held.name if held else new.name).save_new(may_replace=may_replace)
