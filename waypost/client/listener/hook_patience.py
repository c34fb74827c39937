"""How long a hook waits for the server. The host waits meanwhile, and gives up on the hook after ten seconds."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

from waypost.client.errors import NotReached
from waypost.client.profiles import Profile
from waypost.contract.errors import WaypostError

if TYPE_CHECKING:
    from waypost.client.agent import Client

# From the start of the command. The rest of the host's time is for Python to start and to exit.
ANSWER_SECONDS = 8
# A host that is switched off or out of reach may never refuse a connection, and each prompt then waits this long.
_CONNECT_SECONDS = 2
_HASTY_CONNECT_SECONDS = 0.25


def with_client(profile: Profile, work: Callable[["Client"], object]) -> None:
    """Run `work`, which must be safe to repeat. Raises NotReached if no address answers."""
    urls = [profile.url, *profile.fallback_urls]
    with profile.light_client(ANSWER_SECONDS / len(urls)) as client:
        # A direct address is often out of reach for days, so the fallbacks get their turn quickly at first.
        client.connect_seconds = _HASTY_CONNECT_SECONDS if profile.fallback_urls else _CONNECT_SECONDS
        try:
            work(client)
        except NotReached:
            if not (profile.fallback_urls and (patient := _first_to_answer(profile, urls))):
                raise
            with patient:
                work(patient)


def _first_to_answer(profile: Profile, urls: list[str]) -> "Client | None":
    """All are asked at once, so that a server which is switched off costs one wait, however many addresses it has."""
    answers: SimpleQueue[Client | None] = SimpleQueue()
    is_first = threading.Lock()

    def ask(url: str) -> None:
        client, answer = profile._replace(url=url, fallback_urls=[]).light_client(ANSWER_SECONDS), None
        client.connect_seconds = _CONNECT_SECONDS
        # Whatever goes wrong at one address, the others may do.
        with suppress(Exception):
            # A refusal is an answer too, and the work will meet it again.
            with suppress(WaypostError):
                client.describe()
            answer = client if is_first.acquire(blocking=False) else None
        answers.put(answer)
        if not answer:
            client.close()

    for url in urls:
        threading.Thread(target=ask, args=[url], daemon=True).start()
    return next(filter(None, (answers.get() for _ in urls)), None)
