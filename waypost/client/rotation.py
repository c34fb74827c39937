"""For programs that run for days: the token or the addresses may be replaced under them."""

import time

from waypost.client.profiles import Profile, find_profile, load_profile
from waypost.contract.errors import Code, WaypostError


def profile_after(refusal: WaypostError, old: Profile) -> Profile:
    """The same agent's profile with its new token, if that answers the refusal. Otherwise the refusal is raised."""
    if refusal.code == Code.UNAUTHENTICATED and old.name:
        # A rotation revokes the old token a moment before it saves the new one.
        for _ in range(10):
            if (new := load_profile(old.name)).token != old.token and new.consumer_id == old.consumer_id:
                return new
            time.sleep(0.3)
    raise refusal


def profile_now(old: Profile) -> Profile:
    """For when no address answers: a join, another process's renewal or the user may have saved others since."""
    new = find_profile(old.name) if old.name else None
    return new if new and new.consumer_id == old.consumer_id else old
