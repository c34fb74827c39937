"""Giving an agent a new token, and the profiles on this machine with it."""

from dataclasses import replace

from waypost.cli.output import say, show_json, warn
from waypost.client.errors import LocalError, NotReached
from waypost.client.owner import OwnerClient
from waypost.client.profiles import Profile, saved_profiles
from waypost.contract.errors import Code, WaypostError
from waypost.contract.identity import EVERYONE
from waypost.contract.owner.inspection import ActorDetail, TokenRow
from waypost.contract.owner.provisioning import MEMORY_SCOPES, PRESET_SCOPES, IssuedToken, Preset


def secret_of(owner: OwnerClient, issued: IssuedToken) -> IssuedToken:
    """When the first answer was lost, the replay has no token. Replace that one, which nobody has seen."""
    return issued if issued.token else owner.rotate_token(issued.token_id)


def oldest_consumer(owner: OwnerClient, actor: ActorDetail) -> str:
    """One is made if it has none."""
    oldest = min(actor.consumers, key=lambda consumer: consumer.created_at, default=None)
    return (oldest or owner.create_consumer(actor.actor_id, view="inbox")).consumer_id


def rotate_with_profiles(owner: OwnerClient, token_id: str, preset: Preset | None, json: bool) -> None:
    # A profile from `login` doesn't know its token's id. It held this token if it worked before, and doesn't after.
    profiles = list(saved_profiles())
    unsure = [profile for profile in profiles if not profile.token_id and profile.url == owner.url and _works(profile)]
    issued = secret_of(owner, owner.rotate_token(token_id, preset=preset, space_id=owner.space_id))
    holders = [profile for profile in profiles if profile.token_id == token_id]
    holders += [profile for profile in unsure if _works(profile) is False]
    _hand_over(owner, issued, holders, f"{token_id} is revoked.", json)


def issue_with_profiles(owner: OwnerClient, actor: ActorDetail, preset: Preset, json: bool) -> None:
    """For an agent whose tokens have all ended, as after a revocation or a restore. It keeps its own memory."""
    profiles = [profile for profile in saved_profiles() if profile.actor_id == actor.actor_id]
    consumer_id = next((profile.consumer_id for profile in profiles), None) or oldest_consumer(owner, actor)
    earlier = [row for row in owner.inspect("tokens", actor_id=actor.actor_id).items if isinstance(row, TokenRow)]
    last_scopes = next((row.scopes for row in earlier if row.consumer_id == consumer_id), [])
    issued = owner.issue_token(
        actor.actor_id,
        consumer_id=consumer_id,
        scopes=sorted({*PRESET_SCOPES[preset], *(MEMORY_SCOPES if "memory.write" in last_scopes else ())}),
        resource_grants={"recipient_ids": [EVERYONE] if preset == "teammate" else []},
    )
    holders = [profile for profile in profiles if profile.consumer_id == consumer_id]
    _hand_over(owner, secret_of(owner, issued), holders, f"{actor.handle} had no live token.", json)


def _hand_over(owner: OwnerClient, issued: IssuedToken, holders: list[Profile], news: str, json: bool) -> None:
    # A restored copy at another address has the same ids as its original, whose tokens must not be overwritten.
    holders = [profile for profile in holders if profile.url == owner.url or _works(profile) is False]
    for profile in holders:
        replace(profile, token=issued.token or "", token_id=issued.token_id).save()
    names = [profile.name or "" for profile in holders]
    if json:
        return show_json(issued.model_dump() | {"profiles": names})
    if holders:
        return say(f"{news} The profile {' and '.join(names)} now holds {issued.token_id}.")
    warn(f"{news} Give the agent its new token, {issued.token_id}, which is shown only now.")
    say(issued.token or "")


def _works(profile: Profile) -> bool | None:
    """None where it can't be told."""
    try:
        with profile.client(timeout=5) as client:
            client.describe()
    except WaypostError as refusal:
        return False if refusal.code == Code.UNAUTHENTICATED else None
    except (LocalError, NotReached):
        return None
    return True
