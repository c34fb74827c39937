"""What a host's hooks leave for the listener: which conversation to resume, and whether to stand back."""

import time
from typing import NamedTuple

from waypost.client.listener.store import Store
from waypost.contract.host_setup import HostName


class Conversation(NamedTuple):
    id: str | None = None
    folder: str | None = None


def last_conversation(store: Store, host: HostName) -> Conversation:
    return Conversation(*store.note(f"conversation:{host}", []))


def note_conversation(store: Store, host: HostName, conversation: Conversation) -> None:
    store.set_note(f"conversation:{host}", list(conversation))


def leave_waking_to_hook(store: Store, seconds: float) -> None:
    """An open session will find its mail itself, and resuming it elsewhere would run the agent twice at once."""
    store.set_note("hook_wakes_until", time.time() + seconds)


def hook_will_wake(store: Store) -> bool:
    return time.time() < store.note("hook_wakes_until", 0)


def note_turn(store: Store, seconds: float) -> None:
    """The agent is at work for at most this long, or with 0 is idle."""
    store.set_note("in_turn_until", time.time() + seconds if seconds else None)


def is_in_turn(store: Store) -> bool:
    return time.time() < store.note("in_turn_until", 0)
