"""How long a hook waits for the server. The host waits meanwhile, and gives up on the hook after ten seconds."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from waypost.client.errors import NotReached
from waypost.client.profiles import Profile

if TYPE_CHECKING:
    from waypost.client.agent import Client

# From the start of the command. The rest of the host's time is for Python to start and to exit.
ANSWER_SECONDS = 8
# A host that is switched off or out of reach may never refuse a connection, and each prompt then waits this long.
_CONNECT_SECONDS = 2
_HASTY_CONNECT_SECONDS = 0.25


def with_client(profile: Profile, work: Callable[["Client"], object]) -> None:
    """Run `work`, which must be safe to repeat. Raises NotReached if no address answers."""
    with profile.client(ANSWER_SECONDS / (1 + len(profile.fallback_urls))) as client:
        if profile.fallback_urls:
            # A direct address is often out of reach for days, so the fallbacks get their turn quickly at first.
            client.connect_seconds = _HASTY_CONNECT_SECONDS
            with suppress(NotReached):
                work(client)
                return
        client.connect_seconds = _CONNECT_SECONDS
        work(client)
