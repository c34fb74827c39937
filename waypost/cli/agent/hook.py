"""`waypost hook`. Exit status 2 has a meaning to hosts, so nothing but a wake may give it."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from select import select
from typing import TYPE_CHECKING, Annotated

from waypost.cli.agent.folder_agent import HereOption, agent_for_entry
from waypost.cli.main import seconds_so_far
from waypost.cli.options import Parameter, ProfileOption
from waypost.cli.output import one_line, say, warn
from waypost.client.errors import NotReached
from waypost.client.hosts import edits
from waypost.client.hosts.hook_files import project_has_own_hook
from waypost.client.hosts.hooks import subagents
from waypost.client.hosts.hooks.events import Event, follow_conversation
from waypost.client.listener import hook_patience
from waypost.client.listener.store import Store
from waypost.client.profiles import Profile
from waypost.client.rotation import profile_after, profile_now
from waypost.contract.errors import Code, WaypostError
from waypost.contract.host_setup import HostName

# The client is imported where it is used, since most events of a tool need none.
if TYPE_CHECKING:
    from waypost.client.agent import Client
    from waypost.client.listener.notice import Notice

WAKE_STATUS = 2
# Even if starting took all of the time, the server gets its chance.
_LEAST_WAIT_SECONDS = 1
_LATE_EVENT_SECONDS = 3


def hook(
    host: HostName,
    /,
    *,
    here: HereOption = False,
    profile: ProfileOption = None,
    wait: bool = False,
    ask_owner: bool = False,
    everywhere: Annotated[bool, Parameter(name="--global")] = False,
) -> int:
    """For a host's hooks: say what waits for the agent, or warn it of a reservation. `waypost connect` sets it up.

    Parameters
    ----------
    host
        The host whose event is on standard input.
    wait
        Wake Claude Code by exit status 2. It waits for mail only where it is run in the background.
    ask_owner
        Put a permission prompt to the owner and print the decision, or withdraw one that was settled.
    everywhere
        Stay silent in a project that has a hook of its own.
    """
    given = _standard_input()
    event = Event.parse(host, given)
    folder = Path(event.conversation.folder or "")
    kind = "--ask-owner" if ask_owner else ""
    if event.is_from_another_host or (everywhere and project_has_own_hook(host, folder, sys.argv[0], kind)):
        return 0
    find_agent = partial(agent_for_entry, host, folder, event.conversation.id, profile=profile, here=here)
    if ask_owner:
        _handle_permission(event, given, find_agent)
        return 0
    if event.edited is not None:
        # No fault here may get in a tool's way.
        with suppress(Exception):
            if (event.edited or event.takes_mail or event.is_from_subagent) and (agent := find_agent()):
                _in_the_hosts_time(partial(_before_tool, event, agent))
        return 0
    try:
        agent = find_agent()
    except NotReached:
        return 0
    if not agent or event.is_from_subagent or not _follow_conversation(event, agent):
        return 0
    told: list[Notice] = []
    closed = threading.Event()

    def close(*_: object) -> None:
        # Python ignores an exit that is raised while a finalizer runs. The flag then still keeps `tell` from
        # counting a wake that the closed session never got.
        closed.set()
        sys.exit()

    def tell(notice: "Notice") -> None:
        if closed.is_set():
            raise BrokenPipeError
        warn(notice.text) if wait else say(event.answer(notice.text))
        told.append(notice)

    if wait and event.in_open_session:
        signal.signal(signal.SIGTERM, close)
        _wait_in_background(event, agent, tell)
    elif event.ends_turn or not wait:
        _in_the_hosts_time(partial(_tell_now, event, agent, tell))
        # Work that was left behind must not tell the host now, and have that recorded as a wake.
        closed.set()
    return WAKE_STATUS if wait and told else 0


def _handle_permission(event: Event, given: bytes, find_agent: Callable[[], Profile | None]) -> None:
    """It prints only the owner's decision. No fault may pass for one, as a status or as output."""
    from waypost.client.hosts.permissions.hook import handle

    try:
        if (agent := find_agent()) and (output := handle(event, given, agent)):
            say(output)
    except Exception as fault:
        warn(one_line(f"Waypost leaves this prompt to its host. {fault}"))


def _before_tool(event: Event, agent: Profile) -> None:
    if event.edited:
        _warn_of_reservations(event, agent)
    elif not event.is_from_subagent:
        _follow_conversation(event, agent)
    elif subagents.signs_for_parent(event.fields.get("tool_name"), event.tool_input, agent.name):
        say(subagents.REFUSAL)


def _follow_conversation(event: Event, agent: Profile) -> bool:
    """Returns whether this conversation is to hear of mail."""
    with Store(agent.state_dir()) as store:
        return follow_conversation(event, store)


def _warn_of_reservations(event: Event, agent: Profile) -> None:
    def check(client: "Client") -> None:
        if warning := edits.warning(client, event.edited or [], Path(event.conversation.folder or "")):
            say(event.answer(warning))

    hook_patience.with_client(agent, check)


def _tell_now(event: Event, agent: Profile, tell: Callable[["Notice"], None]) -> None:
    """An outage and a token that can't read both give silence. A dead token is worth the host's warning."""
    from waypost.client.hosts.hooks.telling import Hook
    from waypost.client.listener.waking import WakeFailed

    action = Hook.wake_now if event.ends_turn else Hook.remind
    try:
        with Store(agent.state_dir()) as store, suppress(NotReached, WakeFailed):
            hook_patience.with_client(agent, lambda client: action(Hook(event, agent, client, store, tell)))
    except WaypostError as refusal:
        if refusal.code == Code.UNAUTHENTICATED:
            raise


def _wait_in_background(event: Event, agent: Profile, tell: Callable[["Notice"], None]) -> None:
    from waypost.client.hosts.hooks.telling import Hook
    from waypost.client.listener.waking import WakeFailed

    try:
        with agent.client(10) as client, Store(agent.state_dir()) as store, suppress(WakeFailed):
            Hook(event, agent, client, store, tell).wake_when_mail_comes()
    except NotReached:
        _wait_in_background(event, profile_now(agent), tell)
    except WaypostError as refusal:
        if refusal.code == Code.UNAUTHENTICATED:
            _wait_in_background(event, profile_after(refusal, agent), tell)


def _standard_input() -> bytes:
    """A caller that leaves it open mustn't hang the hook, and a busy host may be late with its event."""
    chunks: list[bytes] = []

    def has_more() -> bool:
        # UTF-16 puts a zero byte after each of these characters.
        seems_whole = bool(chunks) and chunks[-1].rstrip(b"\0\r\n ").endswith(b"}")
        return bool(select([0], [], [], 0.1 if seems_whole else _LATE_EVENT_SECONDS)[0])

    if sys.stdin and not sys.stdin.isatty():
        # Windows can't wait on a pipe.
        while (os.name == "nt" or has_more()) and (chunk := os.read(0, 1 << 20)):
            chunks.append(chunk)
    return b"".join(chunks)


def _in_the_hosts_time(work: Callable[[], object]) -> None:
    """Run `work` in a thread, and abandon it when the time is up.

    A socket's timeout would not do: it limits neither a name's look-up nor an answer that trickles in.
    """
    faults: list[Exception] = []

    def attempt() -> None:
        try:
            work()
        except Exception as fault:
            faults.append(fault)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(max(_LEAST_WAIT_SECONDS, hook_patience.ANSWER_SECONDS - seconds_so_far()))
    if faults:
        raise faults[0]
