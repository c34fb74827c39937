"""`link`: mail between this server and another."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import invitation_seconds, read_secret, read_text
from waypost.cli.output import count, local_time, one_line, say, show_json, show_table, warn
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.methods import Plain
from waypost.client.owner import OwnerClient
from waypost.contract.errors import not_found
from waypost.contract.links.managing import Link

link = App(name="link", help="Links to other Waypost servers, whose agents then appear here as handle@NAME.")

Words = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
_FAULTS = {
    "unreachable": "can't be reached",
    "not_allowed": "is at an address that this server won't call",
    "refused": "turns our calls away",
    "limited": "asks us to wait",
    "removed_by_peer": "has removed the link",
    "code_refused": "refused the code",
    "code_lapsed": "did not use the code in time",
    "restored": "is cut off, since this server was restored without --keep-tokens",
}


@Parameter(name="*")
@dataclass(frozen=True)
class ByRelay:
    """The options that name a relay.

    Args:
        relay: The address of a third Waypost, which carries sealed mail when the direct way fails. Your token for
            it is read from standard input.
        relay_ca: A PEM file with the authority that vouches for the relay, if that is no public one.
        relay_peer: The other side's handle on the relay, if the link is down and it can't say so itself.
    """

    relay: str | None = None
    relay_ca: Path | None = None
    relay_peer: str | None = None

    def request(self) -> Plain | None:
        if self.relay is None:
            if self.relay_ca or self.relay_peer:
                raise UsageError("--relay-ca and --relay-peer go with --relay.")
            return None
        authority = read_text(self.relay_ca) if self.relay_ca else None
        if not (token := read_secret("Your token for the relay: ").strip()):
            raise UsageError("Give your token for the relay on standard input.")
        return {"url": self.relay, "token": token, "authority": authority, "peer": self.relay_peer}


_NO_RELAY = ByRelay()


@link.command
def invite(
    name: str,
    /,
    *,
    share: Words = None,
    expires: str = "1d",
    by_relay: ByRelay = _NO_RELAY,
    options: InSpace = IN_SPACE,
) -> None:
    """Print a one-use code, by which the other server's owner completes the link.

    Args:
        name: What you will call the other server.
        share: The agents, people and groups that it may write to, and that may write to it.
        expires: How long the code works, such as 30m or 7d.
    """
    lifetime = invitation_seconds(expires)
    relay = by_relay.request()
    with options.owner() as owner:
        # The answer to a retry has no code. Nobody has seen that one, so another takes its place.
        while not (new := owner.invite_link(name, share=share, relay=relay, expires_in_seconds=lifetime)).code:
            pass
    if options.json:
        return show_json(new)
    if new.local_only:
        warn(
            "No other machine can use this code, since this server listens on loopback only. Start it with "
            "`--seats 0.0.0.0:8788`, or name a --relay, and invite again."
        )
    warn(f"Send this to the other server's owner, in private. It works once, until {local_time(new.expires_at)}:")
    by_the_relay = f" --relay {shlex.quote(new.relay.url)}" if new.relay else ""
    say(f"waypost link join {new.code} --name NAME --share HANDLE{by_the_relay}")
    warn(_sharing(new))
    for line in _lacking_rights(new):
        warn(line)


@link.command
def join(
    code: str, /, *, name: str, share: Words = None, by_relay: ByRelay = _NO_RELAY, options: InSpace = IN_SPACE
) -> None:
    """Complete a link by the other server's code. If that fails, run it again.

    Args:
        code: What `waypost link invite` gave there.
        name: What you will call the other server.
        share: The agents, people and groups that it may write to, and that may write to it.
    """
    relay = by_relay.request()
    with options.owner() as owner:
        _show(owner.join_link(code, name, share=share, relay=relay), options.json)


@link.command(name="list")
def list_links(*, options: InSpace = IN_SPACE) -> None:
    """List the links: what each shares, what waits, and the last contact."""
    with options.owner() as owner:
        links = owner.list_links()
    if options.json:
        return show_json(links)
    if not links.items:
        return say("There is no link. Make one with `waypost link invite NAME --share HANDLE`.")
    show_table(
        ["NAME", "STATE", "OURS", "THEIRS", "WAITING", "LAST CONTACT", "RELAY"],
        (
            [
                *(each.name, each.state, ", ".join(each.shared) or None, ", ".join(each.peer_handles) or None),
                *(str(each.waiting), _last_contact(each), each.relay and each.relay.url),
            ]
            for each in links.items
        ),
    )
    for each in links.items:
        _show_faults(each)


@link.command(name="set")
def set_link(
    name: str,
    /,
    *,
    share: Words = None,
    unshare: Words = None,
    address: Words = None,
    by_relay: ByRelay = _NO_RELAY,
    no_relay: bool = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Change what a link shares, where it dials, or its relay.

    Args:
        name: The link's name.
        share: All who are shared from now on. Whoever is left out is shared no longer.
        unshare: Stop sharing these, and keep the rest.
        address: On the side that joined: where the other server is now, such as https://10.0.0.5:8788.
        no_relay: Stop using a relay, and forget its token.
    """
    if share is not None and unshare is not None:
        raise UsageError("Give --share or --unshare, not both.")
    if share is None and unshare is None and not (address or by_relay.relay or no_relay):
        raise UsageError("Say what to change: --share, --unshare, --address, --relay or --no-relay.")
    relay = by_relay.request()
    with options.owner() as owner:
        found = _find(owner, name)
        if unshare is not None:
            shared, gone = {each.casefold(): each for each in found.shared}, [_bare(each) for each in unshare]
            if unknown := [each for each in gone if each not in shared]:
                raise UsageError(f"The link {found.name} does not share {unknown[0]}.")
            share = [handle for key, handle in shared.items() if key not in gone]
        _show(
            owner.set_link(found.link_id, share=share, addresses=address, relay=relay, no_relay=no_relay), options.json
        )


@link.command
def remove(name: str, /, *, options: InSpace = IN_SPACE) -> None:
    """Stop a link at once. What was waiting fails, and its senders are told. Earlier mail stays.

    Args:
        name: The link's name.
    """
    with options.owner() as owner:
        removed = owner.remove_link(_find(owner, name).link_id)
    if options.json:
        return show_json(removed)
    failed = (
        f" {count(removed.waiting, 'parcel')} (mail, receipts and the like) will not go." if removed.waiting else ""
    )
    say(f"The link {removed.name} is removed.{failed}")


def _bare(name: str) -> str:
    return name.removeprefix("@").casefold()


def _find(owner: OwnerClient, name: str) -> Link:
    for each in owner.list_links().items:
        if name == each.link_id or _bare(name) == each.name:
            return each
    raise not_found("link", "`waypost link list` shows them.")


def _show(shown: Link, as_json: bool) -> None:
    if as_json:
        return show_json(shown)
    say(f"The link {shown.name} is {shown.state}. {_sharing(shown)}")
    if shown.peer_handles:
        say(one_line(f"Shared from there: {', '.join(shown.peer_handles)}."))
    _show_faults(shown)


def _sharing(shown: Link) -> str:
    if not shown.shared:
        return f"Nobody here is shared yet: `waypost link set {shown.name} --share HANDLE`."
    return f"Shared from here: {', '.join(shown.shared)}."


def _lacking_rights(shown: Link) -> list[str]:
    lines = list[str]()
    for handle in shown.shared:
        if handle in shown.cannot_read:
            lack = "can't read mail" + (", nor write there" if handle in shown.cannot_write else "")
        elif handle in shown.cannot_write:
            lack = "may answer what it is asked from there, but not write first"
        else:
            continue
        lines.append(f"{shown.name}: {handle} {lack}. To change that: waypost agent set {handle} --preset teammate")
    return lines


def _last_contact(shown: Link) -> str | None:
    way = " by the relay" if shown.last_path == "fallback" else ""
    return shown.last_contact_at and f"{local_time(shown.last_contact_at)}{way}"


def _show_faults(shown: Link) -> None:
    if shown.fault:
        say(f"{shown.name}: the other server {_FAULTS[shown.fault]}.")
    if shown.relay and shown.relay.fault:
        say(f"{shown.name}: the relay {_FAULTS[shown.relay.fault]}.")
    if shown.relay and shown.state == "active" and not shown.relay.knows_peer:
        say(f"{shown.name}: the relay carries nothing until the other side has named it too.")
    for line in _lacking_rights(shown):
        say(line)
