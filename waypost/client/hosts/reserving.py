"""From the paths that a model or its host gives, to those that reservations go by."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from waypost.client.errors import LocalError
from waypost.client.repository import Repository
from waypost.contract import limits

TOOLS = ("waypost_reserve", "waypost_reservations")


class Place(NamedTuple):
    project: str | None
    path: str


class Locator:
    """An agent that was started in one folder may work in another worktree, or in another repository."""

    def __init__(self, folder: Path) -> None:
        self.home = Repository.around(folder)
        self._around = cache(Repository.around)

    def place(self, path: str) -> Place | None:
        """None if it lies outside the folder and any repository, or is no path at all."""
        if not (path.strip() and path.isprintable()):
            return None
        with suppress(OSError, RuntimeError):
            repository, full = self.home, (self.home.folder / path).resolve()
            root = next((folder for folder in (full, *full.parents) if (folder / ".git").exists()), None)
            # A submodule is part of the project around it. Another worktree of the project has a root of its own.
            if root and root != self.home.root:
                other = self._around(root)
                is_submodule = self.home.project not in (None, other.project) and self.home.relative(path)
                repository = self.home if is_submodule else other
            # Joined as text, to keep the slash that ends a folder.
            if relative := repository.relative(path if Path(path).is_absolute() else f"{self.home.folder}/{path}"):
                return Place(repository.project, relative)
        return None


def in_repository_terms(arguments: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A tool's `project` and `paths`. What has no place is left as it came, for the server to refuse."""
    locator, paths = Locator(folder), as_list(arguments.get("paths"))
    projects: set[str | None] = set()
    if isinstance(paths, list) and len(paths) <= limits.MAX_RESERVED_PATHS:
        places = [locator.place(path) if isinstance(path, str) else None for path in paths]
        paths = [place.path if place else path for path, place in zip(paths, places, strict=True)]
        projects = {place.project for place in places if place}
    if len(projects) > 1:
        raise LocalError("These paths lie in different repositories. Make one call for each.")
    return {"paths": paths, "project": arguments.get("project") or next(iter(projects), locator.home.project)}


def reword(tools: list[dict[str, Any]]) -> None:
    """The server asks for paths from the repository's root, since it knows no working folder."""
    for tool in tools:
        if tool["name"] in TOOLS:
            tool["inputSchema"]["properties"]["paths"]["description"] = "Absolute or from your folder, such as src/api/"


def as_list(paths: Any) -> Any:
    """The server takes a list as JSON text, or as its one member."""
    if not isinstance(paths, str) or not paths:
        return paths
    with suppress(ValueError, RecursionError):
        if isinstance(decoded := json.loads(paths), list):
            return decoded
    return [paths]
