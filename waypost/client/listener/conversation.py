"""What a host's hooks leave for the listener: which conversation to resume, and whether to stand back."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from waypost.client.folders.checkouts import up_to_root
from waypost.client.listener.store import Store
from waypost.contract.host_setup import HostName


class Conversation(NamedTuple):
    id: str | None = None
    folder: str | None = None


def last_conversation(store: Store, host: HostName) -> Conversation:
    return Conversation(*store.note(f"conversation:{host}", []))


def note_conversation(store: Store, host: HostName, conversation: Conversation, *, attended: bool = False) -> None:
    """Make it the working conversation, which a wake resumes."""
    store.set_note(f"conversation:{host}", list(conversation))
    store.set_note(f"attended:{host}", attended or None)
    if conversation.id:
        store.set_note("working_host", host)


def working_host(store: Store) -> HostName | None:
    """Of an agent that is connected to several, the one that it last worked in."""
    return store.note("working_host")


def is_attended(store: Store, host: HostName) -> bool:
    """Whether a person has worked in the working conversation."""
    return store.note(f"attended:{host}", False)


def is_beside_the_work(store: Store, host: HostName, conversation: Conversation) -> bool:
    """For a one-off run such as `claude -p`: whether the agent's mail belongs in another conversation."""
    return is_attended(store, host) and last_conversation(store, host).id != conversation.id


def begin_in(store: Store, host: HostName, folder: Path) -> None:
    """Have wakes start in a folder that was just connected, unless the working conversation is there already."""
    noted = last_conversation(store, host).folder
    if not noted or folder not in up_to_root(Path(noted)):
        note_conversation(store, host, Conversation(folder=str(folder)))


def leave_waking_to_hook(store: Store, seconds: float, woken_pid: int | None = None) -> None:
    """An open session will find its mail itself, and resuming it elsewhere would run the agent twice at once."""
    store.set_note("hook_wakes_until", time.time() + seconds)
    store.set_note("woken_pid", woken_pid)


def woken_process(store: Store) -> int | None:
    """The host in which a hook has begun a turn, until a hook waits again."""
    return store.note("woken_pid")


def hook_will_wake(store: Store) -> bool:
    return time.time() < store.note("hook_wakes_until", 0) and not _woken_host_has_ended(store)


def note_turn(store: Store, seconds: float) -> None:
    """The agent is at work for at most this long, or with 0 is idle."""
    store.set_note("in_turn_until", time.time() + seconds if seconds else None)


def is_in_turn(store: Store) -> bool:
    return time.time() < store.note("in_turn_until", 0)


def _woken_host_has_ended(store: Store) -> bool:
    # On Windows, any signal would end the process.
    if os.name != "posix" or not (pid := woken_process(store)):
        return False
    try:
        os.kill(pid, 0)
    except OSError as fault:
        return isinstance(fault, ProcessLookupError)
    return False
