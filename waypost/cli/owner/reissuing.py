"""Giving an agent a new token, and the profiles on this machine with it."""

from dataclasses import replace

from waypost.cli.output import say, show_json, warn
from waypost.client.owner import OwnerClient
from waypost.client.profiles import Profile, saved_profiles
from waypost.contract.fields import Scope
from waypost.contract.identity import EVERYONE
from waypost.contract.owner.inspection import ActorDetail, TokenRow
from waypost.contract.owner.provisioning import MEMORY_SCOPES, PRESET_SCOPES, IssuedToken, Preset


def secret_of(owner: OwnerClient, issued: IssuedToken) -> IssuedToken:
    """A token is shown only once, so the answer to a retry lacks it. Nobody has seen that token, so rotate it."""
    return issued if issued.token else owner.rotate_token(issued.token_id)


def oldest_consumer(owner: OwnerClient, actor: ActorDetail) -> str:
    """The id of the Actor's oldest Consumer. One is created if it has none."""
    oldest = min(actor.consumers, key=lambda consumer: consumer.created_at, default=None)
    return (oldest or owner.create_consumer(actor.actor_id, view="inbox")).consumer_id


def rotate_with_profiles(owner: OwnerClient, token_id: str, preset: Preset | None, memory: bool, json: bool) -> None:
    # A profile from `login` doesn't know its token's id. It held this token if it worked before, and doesn't after.
    profiles = list(saved_profiles())
    unsure = [profile for profile in profiles if not profile.token_id and profile.url == owner.url and profile.works()]
    issued = secret_of(owner, owner.rotate_token(token_id, preset=preset, memory=memory, space_id=owner.space_id))
    holders = [profile for profile in profiles if profile.token_id == token_id]
    holders += [profile for profile in unsure if profile.works() is False]
    _hand_over(owner, issued, holders, f"{token_id} is revoked.", json)
    if preset:
        _show_new_rights(owner, issued, token_row(owner, token_id).scopes)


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
    _hand_over(owner, secret_of(owner, issued), holders, f"{actor.handle} had no live token.", json)
    _show_new_rights(owner, issued, last_scopes)


def token_row(owner: OwnerClient, token_id: str) -> TokenRow:
    [row] = [row for row in owner.inspect("tokens", token_id=token_id).items if isinstance(row, TokenRow)]
    return row


def _show_new_rights(owner: OwnerClient, issued: IssuedToken, old_scopes: list[Scope]) -> None:
    scopes = token_row(owner, issued.token_id).scopes
    warn(f"Its scopes: {', '.join(scopes)}.")
    if "memory.read" not in scopes and {"memory.read", "memory.write"} & set(old_scopes):
        warn("Unlike the old token, it can't use memory. The notes stay: give --memory to reach its own again.")


def _hand_over(owner: OwnerClient, issued: IssuedToken, holders: list[Profile], news: str, json: bool) -> None:
    # A restored copy at another address has the same ids as its original, whose tokens must not be overwritten.
    holders = [profile for profile in holders if profile.url == owner.url or profile.works() is False]
    for profile in holders:
        replace(profile, token=issued.token or "", token_id=issued.token_id).save()
    names = [profile.name or "" for profile in holders]
    if json:
        return show_json(issued.model_dump() | {"profiles": names})
    if holders:
        return say(f"{news} The profile {' and '.join(names)} now holds {issued.token_id}.")
    warn(f"{news} Give the agent its new token, {issued.token_id}, which is shown only now.")
    say(issued.token or "")
