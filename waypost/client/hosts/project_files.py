"""The files that the bridge may read and write for a model: those inside its project, and no others.

The bridge runs outside the host's sandbox and permission prompts, and mail may have suggested the path.
"""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path

from waypost.client.files import sha256_of
from waypost.client.profiles import config_dir
from waypost.client.repository import Repository
from waypost.contract import limits
from waypost.contract.errors import forbidden, invalid, too_large

# Don't follow a link that was put there after the check, and don't wait on a pipe. Windows has only the last flag.
_OPENING = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_FILES_OF_SECRETS = ("*.env", ".env*", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa", "id_ecdsa", "id_ed25519")


def _holds_secrets(file: Path) -> bool:
    return any(fnmatchcase(file.name.lower(), pattern) for pattern in _FILES_OF_SECRETS)


class Project:
    """The worktree around a folder; outside Git, the folder itself."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._root = Repository.around(folder).root

    def read(self, path: str) -> bytes:
        place = self._inside(path)
        if self._is_hidden(place) or _holds_secrets(place) or _holds_secrets(Path(path)):
            raise forbidden(
                f"`path` {path[:200]!r} is hidden, or named like a file of keys, so it may hold a credential. "
                "If your user wants it sent, give its `filename` and `text`."
            )
        if not place.is_file():
            raise invalid(f"There is no file at `path` {path[:200]!r}. Paths count from {self._folder}.")
        with os.fdopen(os.open(place, os.O_RDONLY | _OPENING), "rb") as file:
            facts = os.fstat(file.fileno())
            if not (stat.S_ISREG(facts.st_mode) and os.path.samestat(facts, self._inside(path).stat())):
                raise invalid(f"The file at `path` {path[:200]!r} was replaced while it was opened. Try again.")
            if facts.st_nlink > 1:
                raise forbidden(f"`path` {path[:200]!r} is a hard link, so it may lie outside the project. Copy it.")
            if facts.st_size > limits.MAX_BLOB_BYTES:
                raise too_large(f"The file {path[:200]!r}", limits.MAX_BLOB_BYTES, "bytes")
            return file.read(facts.st_size)

    def place_for(self, path: str, sha256: str) -> Path:
        """Where to save content with this digest. Its folder is made."""
        place = self._inside(path)
        # Hosts, editors and shells run what they find in files such as .mcp.json, .claude/ and .envrc.
        if self._is_hidden(place):
            raise forbidden(f"`path` {path[:200]!r} is hidden, and settings live there. Choose a plain name.")
        if place.is_dir() or path.endswith(("/", os.sep)):
            raise invalid(f"`path` {path[:200]!r} is a folder. Name the file to save.")
        if os.path.lexists(place) and not (place.is_file() and sha256_of(place) == sha256):
            raise invalid(f"`path` {path[:200]!r} exists, with other content. Choose another name.")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def _is_hidden(self, place: Path) -> bool:
        return any(name.startswith(".") for name in place.relative_to(self._root).parts)

    def _inside(self, path: str) -> Path:
        # Some hosts start the bridge in the home folder or at the top of the disk.
        if Path.home().resolve().is_relative_to(self._root) or self._root == self._root.parent:
            raise forbidden(f"The bridge runs in {self._root}, which is no project, so it takes no `path`.")
        place = Path(os.path.realpath(self._folder / path))
        if not place.is_relative_to(self._root):
            raise forbidden(f"`path` {path[:200]!r} leads outside the project, which is {self._root}.")
        is_gits = ".git" in (name.lower() for name in place.relative_to(self._root).parts)
        if is_gits or place.is_relative_to(config_dir().resolve()):
            raise forbidden(f"`path` {path[:200]!r} is Git's or Waypost's own, and may hold a credential.")
        return place
