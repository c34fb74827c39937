"""What `waypost hook` does at each of a host's events. The host waits for it, unless it runs in the background."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.errors import NotReached
from waypost.client.hosts import edits
from waypost.client.hosts.subagents import MAIL_TOOLS
from waypost.client.listener import offers
from waypost.client.listener.conversation import (
    Conversation,
    is_attended,
    is_beside_the_work,
    last_conversation,
    leave_waking_to_hook,
    note_conversation,
    note_turn,
)
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import Store
from waypost.client.listener.waking import Adapter, WakeFailed, Waker
from waypost.client.profiles import Profile
from waypost.contract.errors import WaypostError
from waypost.contract.host_setup import HostName

WAIT_SECONDS = 20
BURST_SECONDS = 1
# A turn that is interrupted or crashes has no closing event, so the listener stands back only this long.
TURN_SECONDS = 900
_NEW_TOKEN_SECONDS = 10
_CURSOR_LOOP_LIMIT = 5
_TURN_ENDS = ("Stop", "AfterAgent", "stop")
_TURN_STARTS = ("UserPromptSubmit", "BeforeAgent")
# It becomes a program's argument, so it mustn't look like an option.
_CONVERSATION_ID = re.compile(r"\w[\w.:-]{0,127}")


@dataclass(frozen=True)
class Event:
    """What a host writes to its hook's standard input."""

    host: HostName
    name: str | None
    conversation: Conversation
    # Those of its fields that hold text.
    fields: dict[str, str]
    # Only for an event of a tool: the files that it edits, which may be none.
    edited: list[Path] | None = None
    # How many follow-ups in a row Cursor has had from its stop hook.
    loop_count: int = 0

    @classmethod
    def parse(cls, host: HostName, raw: bytes) -> Self:
        """Anything but a host's event counts as a person asking."""
        try:
            # Cursor on Windows writes two byte-order marks.
            given = json.loads(raw.decode(json.detect_encoding(raw), "replace").lstrip("\ufeff"))
            fields = {name: value for name, value in given.items() if isinstance(value, str)}
        except (ValueError, AttributeError, RecursionError):
            given, fields = {}, {}
        named = fields.get("session_id", "")
        # Claude Code's `cwd` follows the agent's `cd`, but a conversation resumes only from the project's folder.
        project_variable = {"claude-code": "CLAUDE_PROJECT_DIR", "cursor": "CURSOR_PROJECT_DIR"}.get(host, "")
        folder = os.environ.get(project_variable) or fields.get("cwd")
        conversation = Conversation(named if _CONVERSATION_ID.fullmatch(named) else None, folder or str(Path.cwd()))
        name = fields.get("hook_event_name") or fields.get("hookEventName")
        if name not in edits.TOOL_EVENTS:
            loops = given.get("loop_count")
            return cls(host, name, conversation, fields, loop_count=loops if isinstance(loops, int) else 0)
        paths = edits.edited_paths(fields.get("tool_name", ""), given.get("tool_input"))
        return cls(host, name, conversation, fields, [Path(fields.get("cwd", ""), path) for path in paths])

    @property
    def ends_turn(self) -> bool:
        return self.name in _TURN_ENDS

    @property
    def takes_another_turn(self) -> bool:
        """Not after the user's own Stop or an error, and Cursor drops a follow-up past its limit."""
        is_completed = self.fields.get("status", "completed") == "completed"
        return self.host != "cursor" or (is_completed and self.loop_count < _CURSOR_LOOP_LIMIT)

    @property
    def in_open_session(self) -> bool:
        """Only Claude Code's terminal is known to run a hook in the background. `claude -p` waits for the same hook."""
        return (
            self.host == "claude-code"
            and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
            and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
        )

    @property
    def is_one_off(self) -> bool:
        """A run that nobody attends, such as `claude -p` or `codex exec`. A wake by the listener is one too."""
        if self.host == "claude-code":
            entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT")
            return entry_point == "sdk-cli" or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
        return self.host == "codex" and _began_by_exec(self.fields.get("transcript_path"))

    @property
    def is_from_another_host(self) -> bool:
        """Cursor and VS Code also run Claude Code's hooks, and add these to the event."""
        return self.host == "claude-code" and bool(self.fields.keys() & {"cursor_version", "timestamp"})

    @property
    def is_subagents(self) -> bool:
        return bool(self.fields.get("agent_id"))

    @property
    def takes_mail(self) -> bool:
        return self.name == "PreToolUse" and self.fields.get("tool_name") in MAIL_TOOLS

    def answer(self, text: str) -> str:
        """The output by which this host passes a text on to its model."""
        output: dict[str, Any]
        if self.name is None:
            return text
        if self.host == "cursor":
            output = {"followup_message" if self.ends_turn else "additional_context": text}
        elif self.ends_turn:
            output = {"decision": "block", "reason": text}
        else:
            output = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}
        return json.dumps(output)


def _began_by_exec(transcript: str | None) -> bool:
    """The first line of Codex's transcript says what began the conversation."""
    with suppress(OSError, ValueError, KeyError, TypeError), Path(transcript or "").open("rb") as file:
        return json.loads(file.readline(1 << 20))["payload"]["source"] == "exec"
    return False


def follow_conversation(event: Event, store: Store) -> bool:
    """Note the working conversation, which a wake resumes. Returns whether this one is to hear of mail."""
    host, one_off = event.host, event.is_one_off
    if not event.conversation.id:
        return True
    if one_off and is_beside_the_work(store, host, event.conversation):
        return False
    # One that is only opened has nothing to resume, and a one-off run works for the agent only if it takes mail.
    is_at_work = event.takes_mail if one_off else event.name != "SessionStart"
    if is_at_work or last_conversation(store, host).id in (None, event.conversation.id):
        attended = (is_at_work and not one_off) or is_attended(store, host)
        note_conversation(store, host, event.conversation, attended=attended)
    return True


class Hook:
    def __init__(
        self, event: Event, profile: Profile, client: Client, store: Store, tell: Callable[[Notice], None]
    ) -> None:
        self._event = event
        self._profile = profile
        self._client = client
        self._store = store
        self._tell = tell
        self._waker = Waker(client, store)
        self._adapter = Adapter(f"{event.host} hook", self._tell_host)
        self._woke = False
        if event.ends_turn or event.name in _TURN_STARTS:
            note_turn(store, 0 if event.ends_turn else TURN_SECONDS)

    def remind(self) -> None:
        """Add the counts to a turn that is starting anyway. That is no wake, and takes none of the budget."""
        if any(notice := Notice.of(self._client.list_mail(limit=1))):
            self._tell(notice)

    def wake_now(self) -> None:
        """Give the agent another turn, for mail that no wake has run for, or for a free task that falls to it."""
        if not self._event.takes_another_turn:
            return
        notice = self._waker.find_arrivals()
        if self._waker.wake(self._adapter) == "needless" and notice.claimable:
            offers.ask(self._client, self._store)
            self._waker.wake(self._adapter)

    def wake_when_mail_comes(self) -> None:
        """Each turn's end starts another of these, and the session's newest takes over."""
        post, me = f"waiting_hook:{self._event.conversation.id}", new_request_id()
        self._store.set_note(post, me)
        stand_back = 0
        try:
            while not self._woke and self._store.note(post) == me:
                leave_waking_to_hook(self._store, 3 * WAIT_SECONDS)
                self._wake_or_wait(lambda: self._store.note(post) == me)
        except WaypostError:
            # If its token was replaced, it is back with the new one in a moment.
            stand_back = _NEW_TOKEN_SECONDS
            raise
        finally:
            if self._store.note(post) == me:
                self._store.set_note(post, None)
                leave_waking_to_hook(self._store, TURN_SECONDS if self._woke else stand_back)

    def _wake_or_wait(self, is_on_duty: Callable[[], bool]) -> None:
        try:
            # Noted first, so that mail which comes from here on ends the wait at once.
            newest = self._client.list_mail(box="inbox", limit=1).items
            has_unread = self._waker.find_arrivals().unread
            if self._waker.wake(self._adapter) == "ran":
                return
            # A task that stops being blocked is unread but not new, so only the first kind of wait sees it.
            mail: dict[str, Any] = {"box": "unread"}
            if has_unread:
                mail = {"box": "inbox", "after_message_id": newest[0].message_id if newest else None}
            offers.wait(self._profile, self._store, is_on_duty, seconds=WAIT_SECONDS, or_mail=mail)
        except (NotReached, WaypostError) as fault:
            if isinstance(fault, WaypostError) and not fault.retryable:
                raise
        time.sleep(BURST_SECONDS)

    def _tell_host(self, notice: Notice) -> None:
        try:
            self._tell(notice)
        except BrokenPipeError:
            raise WakeFailed("The session had ended.") from None
        self._woke = True
        note_turn(self._store, TURN_SECONDS)
