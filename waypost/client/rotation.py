"""For programs that run for days: the token may be replaced under them."""

import time

from waypost.client.profiles import Profile, load_profile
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
