"""Names a Git repository and its files in the same way in each of its worktrees and clones, for reservations."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

# A clone of a folder is named after that folder's repository, which may be a clone too.
_MAX_LOCAL_CLONES = 3


@dataclass(frozen=True)
class Repository:
    # None outside Git, where the folder itself stands for the root.
    project: str | None
    root: Path
    folder: Path

    @classmethod
    def around(cls, folder: str | Path = ".") -> "Repository":
        folder = Path(folder).resolve()
        if root := _git(folder, "rev-parse", "--show-toplevel"):
            return cls(_project(folder), Path(root).resolve(), folder)
        return cls(None, folder, folder)

    def relative(self, path: str) -> str | None:
        """A path, absolute or from `folder`, as seen from the root; None if it lies outside. A folder ends in `/`."""
        is_folder = path == "**" or path.endswith(("/", "/**"))
        full = self.folder / (path.removesuffix("**") if is_folder else path)
        # A link inside the repository may lead out of it, and then goes by its own name.
        for spelling in (full.resolve(), Path(os.path.normpath(full))):
            if spelling.is_relative_to(self.root):
                return spelling.relative_to(self.root).as_posix() + ("/" if is_folder or full.is_dir() else "")
        return None


def is_tracked(file: Path) -> bool:
    """True also if Git can't be asked."""
    return not _git(file.parent, "ls-files", "--others", "--", file.name)


def as_committed(file: Path) -> bytes:
    """What the file holds in the current commit; nothing if it is not in that."""
    return os.fsencode(_git(file.parent, "cat-file", "blob", f"HEAD:./{file.name}"))


def _project(folder: Path, clones: int = 0) -> str | None:
    """The last part of the address of `origin`, or else the name of the main worktree's folder."""
    origin = _git(folder, "config", "--get", "remote.origin.url")
    if Path(origin).is_absolute() and Path(origin).is_dir() and clones < _MAX_LOCAL_CLONES:
        return _project(Path(origin), clones + 1)
    if name := _name(_path_of(origin)):
        return name
    return _name((folder / _git(folder, "rev-parse", "--git-common-dir")).resolve().as_posix())


def _path_of(address: str) -> str:
    """Only the path of a Git address, because its other parts may hold a password."""
    _, slashes, rest = address.rpartition("://")
    # The login is cut off first: a slash in a password would make the rest of it read as the path.
    rest = rest.rpartition("@")[2]
    try:
        return urlsplit(f"//{rest}").path if slashes else rest.rpartition(":")[2]
    except ValueError:
        return ""


def _name(path: str) -> str | None:
    return path.rstrip("/").removesuffix(".git").rstrip("/").rpartition("/")[2].lower() or None


def _git(folder: Path, *arguments: str) -> str:
    """What Git prints; nothing if it fails or is not installed."""
    # Git sets this for its hooks, and it would make any folder count as the root.
    environment = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    try:
        ran = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(ran.stdout).rstrip("\r\n")
