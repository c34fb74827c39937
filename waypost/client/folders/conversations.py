"""The agent that each conversation began with. It keeps that one, whichever folder it goes on to."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from waypost.client.files import replacing
from waypost.client.profiles import config_dir, private_folder

# In these, a host names its conversation to the programs that it runs.
ID_VARIABLES = {"claude-code": "CLAUDE_CODE_SESSION_ID", "codex": "CODEX_THREAD_ID"}
_KEPT_SECONDS = 90 * 86400


class Beginning(NamedTuple):
    profile: str
    host: str
    folder: str


def agent_of(host: str, conversation_id: str | None) -> str | None:
    beginning = _read(_file(host, conversation_id)) if conversation_id else None
    return beginning.profile if beginning else None


def surrounding_agent() -> str | None:
    """For a command that an agent runs. Where one host has started another, nothing tells which of them that is."""
    running = [(host, os.environ[name]) for host, name in ID_VARIABLES.items() if os.environ.get(name)]
    return agent_of(*running[0]) if len(running) == 1 else None


def keep(conversation_id: str, beginning: Beginning) -> None:
    """Note a new conversation, or that an old one is still in use. Those long out of use are dropped."""
    # Where the config folder can't be written, the conversation goes by its folder.
    with suppress(OSError):
        if _read(path := _file(beginning.host, conversation_id)):
            path.touch()
            return
        private_folder("conversations")
        with replacing(path, 0o600) as file:
            file.write(json.dumps(beginning).encode())
        for old in _files():
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()


def forget(profile: str, host: str, folder: Path | None) -> None:
    """Those that began as this agent in or below a folder; with None, anywhere."""
    for path in _files():
        began = _read(path)
        if began and began[:2] == (profile, host) and (not folder or Path(began.folder).is_relative_to(folder)):
            path.unlink(missing_ok=True)


def _file(host: str, conversation_id: str) -> Path:
    digest = hashlib.sha256(os.fsencode(f"{host} {conversation_id}")).hexdigest()
    return config_dir() / "conversations" / f"{digest[:32]}.json"


def _files() -> Iterator[Path]:
    return (config_dir() / "conversations").glob("*.json")


def _read(path: Path) -> Beginning | None:
    with suppress(OSError, ValueError, TypeError):
        return Beginning(*json.loads(path.read_bytes()))
    return None
