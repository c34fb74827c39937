"""The permission hooks of Claude Code and Codex.

The hook that asks is not always told that its prompt has gone. So it keeps a file while it waits, which the hooks of
later events remove.
"""

import hashlib
import json
import math
import secrets
import select
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waypost.client.hosts.hooks.events import Event
from waypost.client.profiles import Profile

# A hook runs after each tool call, and mostly finds nothing to withdraw. So the client is imported where it is used.
if TYPE_CHECKING:
    from waypost.client.hosts.permissions.asking import Decision

Json = dict[str, Any]

# These ask the person a question of their own, which Allow or Deny doesn't answer.
_DIALOGS = ("AskUserQuestion", "ExitPlanMode")
_LOOK_SECONDS = 0.25
# How long an outage is sat through: before the request is stored, and afterwards if the host shows no prompt.
_FIRST_CALL_SECONDS, _LOCKED_HOST_SECONDS = 5, 60


def handle(parsed: Event, given: bytes, agent: Profile) -> str | None:
    """What to print, if the owner has decided. To say nothing leaves it to the host."""
    event, waiting = json.loads(given), agent.state_dir() / "prompts"
    conversation, subagent = _digest(parsed.host, event.get("session_id")), _digest(event.get("agent_id"))
    call = _digest(event.get("tool_name"), event.get("tool_input"))
    match parsed.name:
        case "PermissionRequest" if event.get("tool_name") not in _DIALOGS:
            import asyncio

            # For a subagent in the background, Claude Code shows its own prompt only once this hook has ended.
            shows_prompt = parsed.in_open_session and not parsed.is_from_subagent
            file = waiting / f"{conversation}.{subagent}.{call}.{secrets.token_hex(8)}"
            decision = asyncio.run(_ask(event, agent, file, shows_prompt))
            return _output(decision) if decision else None
        case "PostToolUse" | "PostToolUseFailure":
            _settle(agent, waiting.glob(f"{conversation}.{subagent}.{call}.*"))
        case "Stop":
            # A subagent in the background may still be at its prompt.
            _settle(agent, waiting.glob(f"{conversation}.{subagent}.*"))
        case "Interrupt" | "SessionEnd":
            _settle(agent, waiting.glob(f"{conversation}.*"))
    return None


def _settle(agent: Profile, files: Iterator[Path]) -> None:
    """It withdraws them itself, since Codex kills the hook that asked."""
    for file in files:
        with suppress(FileNotFoundError):
            obligation_id = file.read_text()
            file.unlink()
            if obligation_id:
                from waypost.client.hosts.permissions.asking import withdraw

                withdraw(agent, obligation_id)


async def _ask(event: Json, agent: Profile, file: Path, shows_prompt: bool) -> "Decision | None":
    import asyncio

    from waypost.client.hosts.permissions.asking import Asking, Patience
    from waypost.client.hosts.permissions.prompt import prompt_for

    def note_asked(obligation_id: str) -> None:
        with suppress(FileNotFoundError), file.open("r+") as existing:
            existing.write(obligation_id)

    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _frame: signals.append(number))
    prompt = prompt_for(event["tool_name"], event["cwd"], event["tool_input"])
    transcript = _Transcript(event)
    file.parent.mkdir(exist_ok=True)
    file.touch()
    patience = Patience(_FIRST_CALL_SECONDS, math.inf if shows_prompt else _LOCKED_HOST_SECONDS)
    asking = asyncio.create_task(Asking(agent, prompt, note_asked).decision(patience))
    try:
        while not (signals or _host_has_gone() or transcript.shows_call_started()) and file.exists():
            if asking.done():
                return asking.result()
            await asyncio.wait([asking], timeout=_LOOK_SECONDS)
        asking.cancel()
        await asyncio.wait([asking])
        return None
    finally:
        file.unlink(missing_ok=True)


def _host_has_gone() -> bool:
    """A host that is killed ends none of its hooks, but nobody reads their output any more."""
    if sys.platform == "win32":
        return False
    output = select.poll()
    output.register(sys.stdout, select.POLLHUP)
    return any(state & (select.POLLHUP | select.POLLERR) for _, state in output.poll(0))


class _Transcript:
    """After a Yes in Claude Code's terminal, no hook runs until the tool has ended. Only the transcript says so sooner.

    Its format is not documented. Should it change, the request is withdrawn when the tool ends.
    """

    def __init__(self, event: Json) -> None:
        self._path = Path(event.get("transcript_path") or "")
        self._row = {"type": "call-started", "name": event["tool_name"], "input": event["tool_input"]}
        self._read_to = self._path.stat().st_size if self._path.is_file() else 0

    def shows_call_started(self) -> bool:
        with suppress(OSError, ValueError, AttributeError), self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read_to += len(line)
                if self._row.items() <= json.loads(line).items():
                    return True
        return False


def _output(decision: "Decision") -> str:
    # Codex refuses the call if there is any other field.
    fields = {"behavior": "allow"} if decision.is_allowed else {"behavior": "deny", "message": decision.refusal}
    return json.dumps({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": fields}})


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
