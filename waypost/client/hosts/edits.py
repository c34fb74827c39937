"""Warning an agent that a file which it edits is reserved by another."""

import re
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waypost.contract import limits
from waypost.contract.host_setup import HostName
from waypost.contract.light.choices import WHOLE_PROJECT

if TYPE_CHECKING:
    from waypost.client.agent import Client

TOOL_EVENTS = ("PreToolUse", "AfterTool")
EDIT_TOOLS: dict[HostName, tuple[str, ...]] = {
    "claude-code": ("Edit", "MultiEdit", "Write", "NotebookEdit"),
    "codex": ("apply_patch",),
    "gemini": ("write_file", "replace"),
    "vscode": ("editFiles", "createFile", "create_file", "replace_string_in_file"),
}
_PATH_FIELDS = ("file_path", "notebook_path", "filePath", "path")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_MOST_NAMED = 5


def edited_paths(tool: str, tool_input: Any) -> list[str]:
    """VS Code runs a hook for every tool, and Claude Code's hooks too, so any host's tool may come here."""
    if not (isinstance(tool_input, dict) and any(tool in tools for tools in EDIT_TOOLS.values())):
        return []
    paths = [tool_input.get(name) for name in _PATH_FIELDS]
    if isinstance(files := tool_input.get("files"), list):
        paths += files
    if isinstance(patch := tool_input.get("command"), str):
        paths += [path.strip() for path in _PATCHED_FILE.findall(patch)]
    return [path for path in paths if path and isinstance(path, str)]


def warning(client: "Client", edited: list[Path], folder: Path) -> str | None:
    """It names the agent's own paths and the holders, and nothing that another agent wrote."""
    from waypost.client.hosts.reserving import Locator

    locator, by_project = Locator(folder), defaultdict[str | None, list[str]](list)
    for file in list(dict.fromkeys(edited))[: limits.MAX_RESERVED_PATHS]:
        if place := locator.place(str(file.absolute())):
            by_project[place.project].append(place.path)
    clashes = [
        f"{path} is reserved by @{held.holder} until {held.ends_at}."
        for project, paths in by_project.items()
        for held in client.list_reservations(paths, project=project, limit=limits.MAX_PAGE_SIZE).items
        for path in paths
        if held.path == WHOLE_PROJECT or Path(path).is_relative_to(held.path)
    ]
    if not clashes:
        return None
    more = [f"So are {len(clashes) - _MOST_NAMED} more."] if len(clashes) > _MOST_NAMED else []
    advice = "This edit is not blocked, but may conflict with theirs. Ask the holder before you change more there."
    return " ".join(["Waypost:", *clashes[:_MOST_NAMED], *more, advice])
