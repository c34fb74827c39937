"""`join`, `login` and `whoami`."""

import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from waypost.cli.agent import facts
from waypost.cli.errors import UsageError
from waypost.cli.inputs import read_secret
from waypost.cli.options import JsonOption, Parameter, ProfileOption, command_as
from waypost.cli.output import local_time, say, show_facts, show_json, show_table
from waypost.client.addresses import clean_url
from waypost.client.profiles import Profile, load_profile, profile_path, saved_profiles
from waypost.client.proxies import headers_from_environment, parse_headers
from waypost.client.tls import Tls
from waypost.contract.host_setup import HostName

if TYPE_CHECKING:
    from waypost.contract.identity import DirectoryEntry, GroupEntry


def join(
    code: str | None = None,
    /,
    *,
    host: Annotated[HostName | None, Parameter(name="--connect")] = None,
    profile: Annotated[str | None, Parameter(help="The name to save it under; else the agent's handle.")] = None,
    replace: bool = False,
    header: list[str] | None = None,
    json: JsonOption = False,
) -> None:
    """Save a profile from an invitation's code. If it is cut off, run it again on the same machine.

    Args:
        code: As `waypost invite` gave it; else it is read from standard input.
        host: Also set up this host in the current folder, as `waypost connect HOST --install` does.
        replace: Overwrite the profile even if it is another agent's, or names another address.
        header: `Name: value`, for a proxy in front of the server. Repeat it for more. WAYPOST_HEADERS is saved too.
    """
    from waypost.client.joining import joining
    from waypost.contract.invitations.code import InvitationCode

    if profile:
        profile_path(profile)
    headers = headers_from_environment() | parse_headers(header or ())
    invited = InvitationCode.parse(code or read_secret("Code: "))
    new, me, also_updated = joining.join(invited, profile, headers, may_replace=replace)
    name = new.name or ""
    with redirect_stdout(sys.stderr) if json else nullcontext():
        say(f"You are {me.handle} at {new.url}. The profile `{name}` is saved in {profile_path(name)}.")
        if new.tls.pinned_cert:
            say(
                "No authority here vouches for the server, so its certificate is pinned: once that is renewed, this "
                "machine needs a new code. To avoid it, run this again with WAYPOST_CA_CERT naming its authority."
            )
        for other in also_updated:
            say(f"This agent's profile `{other}` had a token that has ended, and now holds the new one too.")
        if host:
            from waypost.cli.agent.connect import connect

            connect(host, install=True, profile=name)
    if json:
        show_json(me.model_dump() | {"profile": name})


def login(
    url: str,
    /,
    *,
    profile: Annotated[str | None, Parameter(help="The name to save it under; else the agent's handle.")] = None,
    replace: bool = False,
    fallback: list[str] | None = None,
    header: list[str] | None = None,
    ca_cert: Path | None = None,
    pinned_cert: Path | None = None,
    client_cert: Path | None = None,
    client_key: Path | None = None,
    json: JsonOption = False,
) -> None:
    """Save a profile from a token given on standard input.

    Args:
        url: The server's address.
        replace: Overwrite the named profile even if it is another agent's.
        fallback: An address to try when the direct one fails. Repeat it for more.
        header: `Name: value`, for a proxy in front of the server. Repeat it for more. WAYPOST_HEADERS is saved too.
        ca_cert: A PEM file of the authority that signed the server's certificate.
        pinned_cert: A PEM file of the one certificate that the server must show.
        client_cert: A PEM file of the certificate to show to the server.
        client_key: Its private key, if that is a separate file.
    """
    if client_key and not client_cert:
        raise UsageError("--client-key needs --client-cert.")
    if ca_cert and pinned_cert:
        raise UsageError("Give --ca-cert or --pinned-cert, not both.")
    if profile:
        profile_path(profile)
    url, fallback_urls = clean_url(url), [clean_url(address) for address in fallback or ()]
    tls = Tls(ca_cert, pinned_cert, client_cert, client_key).absolute()
    headers = headers_from_environment() | parse_headers(header or ())
    if not (token := read_secret("Token: ").strip().removeprefix("Bearer ").strip()):
        raise UsageError("Give the token on standard input: `waypost login URL < token.txt`.")
    if tls == Tls() and (seat := _seat_for(url, token)):
        tls, fallback_urls = seat.tls, [each for each in (seat.url, *seat.fallback_urls) if each != url] + fallback_urls
    with Profile(None, url, token, fallback_urls, tls, headers=headers).client() as client:
        me = client.describe()
    earlier = [saved for saved in saved_profiles() if saved.consumer_id == me.consumer_id]
    identity = me.handle, me.actor_id, me.consumer_id
    new = Profile(profile, url, token, fallback_urls, tls, *identity, headers=headers).save_new(may_replace=replace)
    new.note_use()
    name = new.name or ""
    if json:
        return show_json(me.model_dump() | {"profile": name})
    say(f"You are {me.handle} at {url}. The profile `{name}` is saved in {profile_path(name)}.")
    for old in earlier:
        if old.name == name and old.url != url:
            say(f"It named {old.url} before.")
        elif old.name != name and old.url == url and old.works() is False:
            say(f"This agent's profile `{old.name}` has a token that has ended. If a project still uses it, run:")
            say(f"  {command_as(old.name, 'login', url)}")


def _seat_for(url: str, token: str) -> Profile | None:
    """A token that replaces a seat's needs that seat's key. Any seat there knows which server to trust."""
    seats = [saved for saved in saved_profiles() if saved.tls.is_seat and url in (saved.url, *saved.fallback_urls)]
    return min(seats, key=lambda seat: not Profile(None, url, token, tls=seat.tls).works(), default=None)


def whoami(*, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Who you are, what you may do, and whom you may write to."""
    chosen = load_profile(profile)
    with chosen.light_client() as client:
        me = client.describe()
    if json:
        return show_json(me)
    show_facts(
        {
            "Handle": me.handle,
            "Actor": me.actor_id,
            "Server": client.url + (" (a fallback)" if client.route == "fallback" else ""),
            "Profile": chosen.name,
            "Scopes": ", ".join(me.scopes),
            "Mail": facts.counts(me) if "message.read" in me.scopes else None,
            "Memory": "; ".join(f"{held.display_name} ({held.collection_id})" for held in me.memory_collections),
        }
    )
    if me.directory:
        say()
        show_table(
            ["MAY WRITE TO", "KIND", "CAN READ", "LAST READ", "DESCRIPTION"],
            (
                [facts.who(who.handle), who.kind, _can_read(who), _last_read(who.last_read_at), who.description]
                for who in me.directory
            ),
        )
    if me.groups:
        say()
        show_table(
            ["GROUP", "MEMBERS", "LAST READ", "DESCRIPTION"],
            (
                [facts.who(group.handle), _members(group), _last_read(group.last_read_at), group.description]
                for group in me.groups
            ),
        )


def _can_read(entry: "DirectoryEntry") -> str | None:
    """A linked server does not say."""
    return None if entry.outside else "yes" if entry.can_read else "no"


def _last_read(timestamp: str | None) -> str:
    return local_time(timestamp) or "never"


def _members(group: "GroupEntry") -> str | None:
    more = (group.member_count or 0) - len(group.members)
    return ", ".join(group.members) + (f" +{more}" if more else "") or None
