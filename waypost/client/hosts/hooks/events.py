"""A host's event, and the conversation that it belongs to. Tool calls wait for this, so it loads no HTTP client."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from waypost.client.hosts import edits
from waypost.client.hosts.hooks.subagents import TAKING_TOOLS
from waypost.client.listener.conversation import (
    Conversation,
    is_attended,
    is_beside_the_work,
    last_conversation,
    note_conversation,
)
from waypost.client.listener.store import Store
from waypost.contract.host_setup import HostName

_CURSOR_LOOP_LIMIT = 5
_TURN_ENDS = ("Stop", "AfterAgent", "stop")
_TURN_STARTS = ("UserPromptSubmit", "BeforeAgent")
# It becomes a program's argument, so it mustn't look like an option.
_CONVERSATION_ID = re.compile(r"\w[\w.:-]{0,127}")


class Event(NamedTuple):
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
    tool_input: Any = None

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
        tool_input = given.get("tool_input")
        paths = edits.edited_paths(fields.get("tool_name", ""), tool_input)
        edited = [Path(fields.get("cwd", ""), path) for path in paths]
        return cls(host, name, conversation, fields, edited, tool_input=tool_input)

    @property
    def starts_turn(self) -> bool:
        return self.name in _TURN_STARTS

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
    def host_pid(self) -> int | None:
        """Only Claude Code tells its hooks this."""
        given = os.environ.get("CLAUDE_PID", "")
        return int(given) if given.isdecimal() else None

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
    def is_from_subagent(self) -> bool:
        return bool(self.fields.get("agent_id"))

    @property
    def takes_mail(self) -> bool:
        return self.name == "PreToolUse" and self.fields.get("tool_name") in TAKING_TOOLS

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
