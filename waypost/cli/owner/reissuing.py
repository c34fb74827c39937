"""Giving an agent a new token, and the profiles on this machine with it."""

import sys
from contextlib import redirect_stdout, suppress

from waypost.cli.output import say, show_json, warn
from waypost.cli.owner.invitations import show_line
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.client.profiles import Profile, saved_profiles
from waypost.contract.errors import WaypostError, not_found
from waypost.contract.fields import Scope
from waypost.contract.identity import EVERYONE
from waypost.contract.invitations.inviting import NewInvitation
from waypost.contract.owner.actors import ActorDetail
from waypost.contract.owner.inspection import TokenRow
from waypost.contract.owner.provisioning import MEMORY_SCOPES, PRESET_SCOPES, IssuedToken, Preset


def secret_of(owner: OwnerClient, issued: IssuedToken) -> IssuedToken:
    """A token is shown only once, so the answer to a retry lacks it. Nobody has seen that token, so rotate it."""
    return issued if issued.token else owner.rotate_token(issued.token_id)


def oldest_consumer(owner: OwnerClient, actor: ActorDetail) -> str:
    """The id of the Actor's oldest Consumer. One is created if it has none."""
    oldest = min(actor.consumers, key=lambda consumer: consumer.created_at, default=None)
    return (oldest or owner.create_consumer(actor.actor_id, view="inbox")).consumer_id


def rotate_with_profiles(
    owner: OwnerClient, token_id: str, preset: Preset | None, memory: bool, *, now: bool, json: bool
) -> None:
    old = token_row(owner, token_id)
    # A token that nobody has taken up yet stands for the one that it is to replace.
    awaited = token_row(owner, old.replaces_id) if old.replaces_id and not old.last_used_at else None
    in_use = awaited if awaited and awaited.status == "active" else old
    holders = [profile for profile in saved_profiles() if _may_hold(owner, profile, in_use)]
    is_elsewhere = _may_be_elsewhere(holders, has_called=bool(in_use.last_used_at)) or in_use is not old
    waits = is_elsewhere and not now
    issued = owner.rotate_token(token_id, preset=preset, memory=memory, keep_until_used=waits, space_id=owner.space_id)
    issued = secret_of(owner, issued)
    if waits:
        news = f"Not finished: no profile here is known to be the one in use, so {in_use.token_id} keeps working, "
        news += "with its old rights, until the new token's first call."
        # A call through a profile here would end the old token before the agent has the new one.
        _hand_over(owner, issued, [], news, is_elsewhere=True, json=json, still_live_id=in_use.token_id)
        warn(f"To end the old token at once, as after a leak, run here: waypost token revoke {in_use.token_id}")
    else:
        if in_use is not old:
            owner.revoke_token(in_use.token_id, space_id=owner.space_id)
        holders = [profile for profile in holders if profile.token_id or profile.works() is False]
        _hand_over(owner, issued, holders, f"{in_use.token_id} is revoked.", is_elsewhere=is_elsewhere, json=json)
    if preset:
        _show_new_rights(owner, issued, old.scopes)


def _may_hold(owner: OwnerClient, profile: Profile, token: TokenRow) -> bool:
    """A profile from `login` doesn't know its token's id. Its rights are a hint, and only the revocation is proof."""
    if not profile.token_id and profile.url == owner.url and profile.consumer_id in (None, token.consumer_id):
        with suppress(WaypostError, LocalError), profile.client() as client:
            me = client.describe()
            return (me.consumer_id, set(me.scopes)) == (token.consumer_id, set(token.scopes))
    return profile.token_id == token.token_id


def _may_be_elsewhere(holders: list[Profile], *, has_called: bool) -> bool:
    """Its token was shown for another machine, or it has made calls that no profile here accounts for."""
    return any(profile.is_shown for profile in holders) or (has_called and not any(map(Profile.was_used, holders)))


def issue_with_profiles(owner: OwnerClient, actor: ActorDetail, preset: Preset, memory: bool, json: bool) -> None:
    """For an agent whose tokens have all ended, as after a revocation or a restore."""
    profiles = [profile for profile in saved_profiles() if profile.actor_id == actor.actor_id]
    consumer_id = next((profile.consumer_id for profile in profiles), None) or oldest_consumer(owner, actor)
    earlier = [row for row in owner.inspect("tokens", actor_id=actor.actor_id).items if isinstance(row, TokenRow)]
    last_scopes = next((row.scopes for row in earlier if row.consumer_id == consumer_id), [])
    issued = owner.issue_token(
        actor.actor_id,
        consumer_id=consumer_id,
        scopes=sorted({*PRESET_SCOPES[preset], *(MEMORY_SCOPES if memory else ())}),
        resource_grants={"recipient_ids": [EVERYONE] if preset == "teammate" else []},
    )
    holders = [profile for profile in profiles if profile.consumer_id == consumer_id]
    is_elsewhere = _may_be_elsewhere(holders, has_called=bool(actor.last_call_at))
    news = f"{actor.handle} had no live token."
    _hand_over(owner, secret_of(owner, issued), holders, news, is_elsewhere=is_elsewhere, json=json)
    _show_new_rights(owner, issued, last_scopes)


def token_row(owner: OwnerClient, token_id: str) -> TokenRow:
    for row in owner.inspect("tokens", token_id=token_id).items:
        if isinstance(row, TokenRow):
            return row
    raise not_found("token")


def _show_new_rights(owner: OwnerClient, issued: IssuedToken, old_scopes: list[Scope]) -> None:
    scopes = token_row(owner, issued.token_id).scopes
    warn(f"Its scopes: {', '.join(scopes)}.")
    if "memory.read" not in scopes and {"memory.read", "memory.write"} & set(old_scopes):
        warn("Unlike the old token, it can't use memory. The notes stay: give --memory to reach its own again.")


def _hand_over(
    owner: OwnerClient,
    issued: IssuedToken,
    holders: list[Profile],
    news: str,
    *,
    is_elsewhere: bool,
    json: bool,
    still_live_id: str | None = None,
) -> None:
    # A restored copy at another address has the same ids as its original, whose tokens must not be overwritten.
    holders = [profile for profile in holders if profile.url == owner.url or profile.works() is False]
    for profile in holders:
        profile._replace(token=issued.token or "", token_id=issued.token_id).save()
    names = [profile.name or "" for profile in holders]
    if holders:
        news += f" The profile {' and '.join(names)} now holds {issued.token_id}."
    # A join changes the token's secret, so it would lock out a profile that is at work here.
    needs_code = is_elsewhere and not any(map(Profile.was_used, holders)) if holders else True
    invited = _code_for(owner, issued) if needs_code else None
    if json:
        handover = {"code": invited and invited.code, "command": invited and invited.command}
        return show_json(issued.model_dump() | handover | {"profiles": names, "still_live_token_id": still_live_id})
    if holders and not is_elsewhere:
        say(news)
        return warn("Any other copy of the old token is refused. `waypost invite` connects another machine.")
    warn(news)
    if invited and any(each.used for each in every(owner.list_invitations, actor_id=invited.actor_id, state="any")):
        return show_line(invited)
    # This agent was given its token by hand. A script may read the new one from standard output.
    if invited:
        with redirect_stdout(sys.stderr):
            show_line(invited)
    warn(
        f"{'Or else give' if invited else 'Give'} the agent its new token, {issued.token_id}, which is shown only now. "
        "Repeat its `waypost login URL` with this token, or put it in place of the old one:"
    )
    say(issued.token or "")


def _code_for(owner: OwnerClient, issued: IssuedToken) -> NewInvitation:
    """As with a token, the answer to a retry lacks the code. Asking again withdraws that one."""
    invited = owner.hand_over_token(issued.token_id)
    return invited if invited.code else owner.hand_over_token(issued.token_id)
