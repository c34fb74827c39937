"""What `waypost hook` does at each of a host's events. The host waits for it, unless it runs in the background."""

import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from waypost.client.agent import Client
from waypost.client.connection import new_request_id
from waypost.client.errors import NotReached
from waypost.client.listener.conversation import Conversation, leave_waking_to_hook, note_conversation
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import Store
from waypost.client.listener.waking import Adapter, WakeFailed, Waker
from waypost.contract.errors import WaypostError
from waypost.contract.host_setup import HostName

PROJECT_HOOK_FILES: dict[HostName, str] = {
    "claude-code": ".claude/settings.local.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
WAIT_SECONDS = 20
BURST_SECONDS = 1
# A turn that is interrupted or crashes has no closing event, so the listener stands back only this long.
TURN_SECONDS = 900
_TURN_ENDS = ("Stop", "AfterAgent", "stop")
# It becomes a program's argument, so it mustn't look like an option.
_CONVERSATION_ID = re.compile(r"\w[\w.:-]{0,127}")


@dataclass(frozen=True)
class Event:
    """What a host writes to its hook's standard input."""

    host: HostName
    name: str | None
    conversation: Conversation

    @classmethod
    def parse(cls, host: HostName, raw: bytes) -> Self:
        """Anything but a host's event counts as a person asking."""
        try:
            fields = {name: value for name, value in json.loads(raw).items() if isinstance(value, str)}
        except (ValueError, AttributeError):
            fields = {}
        named = fields.get("session_id", "")
        # Claude Code's `cwd` follows the agent's `cd`, but a conversation resumes only from the project's folder.
        project_variable = {"claude-code": "CLAUDE_PROJECT_DIR", "cursor": "CURSOR_PROJECT_DIR"}.get(host, "")
        folder = os.environ.get(project_variable) or fields.get("cwd")
        conversation = Conversation(named if _CONVERSATION_ID.fullmatch(named) else None, folder or str(Path.cwd()))
        return cls(host, fields.get("hook_event_name"), conversation)

    @property
    def ends_turn(self) -> bool:
        return self.name in _TURN_ENDS

    @property
    def in_open_session(self) -> bool:
        """Only Claude Code's terminal is known to run a hook in the background. `claude -p` waits for the same hook."""
        return (
            self.host == "claude-code"
            and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
            and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
        )

    @property
    def project_has_own_hook(self) -> bool:
        settings = Path(self.conversation.folder or "") / PROJECT_HOOK_FILES.get(self.host, "")
        text = settings.read_bytes() if settings.is_file() else b""
        # In the home folder, the project's file is the user's own.
        return f" hook {self.host} --profile ".encode() in text and b" --global" not in text

    def answer(self, notice: Notice) -> str:
        """The output by which this host passes the notice on to its model."""
        output: dict[str, Any]
        if self.name is None:
            return notice.text
        if self.host == "cursor":
            output = {"followup_message" if self.ends_turn else "additional_context": notice.text}
        elif self.ends_turn:
            output = {"decision": "block", "reason": notice.text}
        else:
            output = {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": notice.text}}
        return json.dumps(output)


class Hook:
    def __init__(self, event: Event, client: Client, store: Store, tell: Callable[[Notice], None]) -> None:
        self._event = event
        self._client = client
        self._store = store
        self._tell = tell
        self._waker = Waker(client, store)
        self._adapter = Adapter(f"{event.host} hook", self._tell_host)
        self._woke = False
        if event.conversation.id:
            note_conversation(store, event.host, event.conversation)

    def remind(self) -> None:
        """Add the counts to a turn that is starting anyway. That is no wake, and takes none of the budget."""
        page = self._client.list_mail(limit=1)
        if page.unread_count or page.owed_count:
            self._tell(Notice(page.unread_count, page.owed_count))

    def wake_now(self) -> None:
        """Give the agent another turn, if mail has come that no wake has run for."""
        self._waker.find_arrivals()
        self._waker.wake(self._adapter)

    def wake_when_mail_comes(self) -> None:
        """Each turn's end starts another of these, and the session's newest takes over."""
        post, me = f"waiting_hook:{self._event.conversation.id}", new_request_id()
        self._store.set_note(post, me)
        try:
            while not self._woke and self._store.note(post) == me:
                leave_waking_to_hook(self._store, 3 * WAIT_SECONDS)
                self._wake_or_wait()
        finally:
            if self._store.note(post) == me:
                self._store.set_note(post, None)
                leave_waking_to_hook(self._store, TURN_SECONDS if self._woke else 0)

    def _wake_or_wait(self) -> None:
        try:
            newest = self._waker.find_arrivals().items
            if self._waker.wake(self._adapter) == "ran":
                return
            after = newest[0].message_id if newest else None
            self._client.list_mail(box="inbox", after_message_id=after, limit=1, wait_seconds=WAIT_SECONDS)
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
