"""A folder that is kept in step with a Collection: which of its files count, and what it last agreed on."""

import json
import os
import stat
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from waypost.client.errors import LocalError
from waypost.client.files import replacing, sha256_of
from waypost.client.memory_sync import names

# Our own files in the folder begin with this, and are never synced.
OWN_PREFIX = ".waypost-"


@dataclass
class SyncState:
    collection_id: str | None = None
    # The base: the revision that the folder's edits were made on.
    revision: int = 0
    # Tells it from another revision that was given its number after a restore from backup.
    published_at: str | None = None
    # Hidden files and links that the user asked for.
    named: list[str] = field(default_factory=list)
    # Items of the base that were never written here, so that their absence is no deletion.
    skipped: list[str] = field(default_factory=list)
    # The Collection's side of each conflict, saved beside the file. Deleting the copy settles it.
    conflict_copies: list[str] = field(default_factory=list)


@dataclass
class Found:
    # The files that count, and the files and folders that don't.
    files: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)


def reason_of(fault: OSError) -> str:
    return fault.strerror or str(fault)


class SyncedFolder:
    def __init__(self, root: Path, include: Sequence[Path] = ()) -> None:
        self.root = root
        self._state_file = root / f"{OWN_PREFIX}sync.json"
        try:
            self.state = SyncState(**json.loads(self._state_file.read_text("utf-8-sig")))
        except FileNotFoundError:
            self.state = SyncState()
        except (ValueError, TypeError):
            raise LocalError(f"{self._state_file} is damaged. Delete it and pull: no file is overwritten.") from None
        self.state.named = sorted({*self.state.named, *map(self._inside, include)})

    def bind(self, collection_id: str) -> None:
        """What was agreed with another Collection says nothing about this one."""
        if self.state.collection_id != collection_id:
            self.state = SyncState(collection_id, named=self.state.named, conflict_copies=self.state.conflict_copies)

    def save(self) -> None:
        with replacing(self._state_file) as file:
            file.write(json.dumps(asdict(self.state), indent=2, ensure_ascii=False).encode() + b"\n")

    def unsettled(self) -> list[str]:
        return [copy for copy in self.state.conflict_copies if (self.root / copy).exists()]

    def counts(self, path: str) -> bool:
        """False for what is hidden, temporary or a link, or lies under such, unless that or the path was named."""
        if f"/{OWN_PREFIX}" in f"/{path}":
            return False
        while path and path not in self.state.named:
            parent, _, name = path.rpartition("/")
            if names.is_unwanted(name) or os.path.islink(f"{self.root}/{path}"):  # noqa: PTH114 (this one never raises)
                return False
            path = parent
        return True

    def lacks(self, path: str) -> bool:
        """Whether a file that would count is surely gone. In a folder that can't be read, it may well be there."""
        try:
            return self.counts(path) and not stat.S_ISREG((self.root / path).stat().st_mode)
        except OSError as fault:
            return isinstance(fault, FileNotFoundError | NotADirectoryError)

    def digest(self, path: str) -> str | None:
        file = self.root / path
        return sha256_of(file) if file.is_file() else None

    def scan(self) -> Found:
        found = Found()
        self._scan("", True, found)
        return found

    def _scan(self, folder: str, folder_counts: bool, found: Found) -> None:
        for entry in sorted(os.scandir(self.root / folder), key=lambda entry: entry.name):
            path = folder + entry.name
            if entry.name.startswith(OWN_PREFIX):
                continue
            # `counts` would look at every folder above it again.
            counts = path in self.state.named or (
                folder_counts and not (names.is_unwanted(entry.name) or entry.is_symlink())
            )
            try:
                if (counts or any(named.startswith(f"{path}/") for named in self.state.named)) and entry.is_dir():
                    self._scan(f"{path}/", counts, found)
                else:
                    (found.files if counts and entry.is_file() else found.skipped).append(path)
            except OSError as fault:
                found.unreadable[path] = reason_of(fault)

    def _inside(self, path: Path) -> str:
        """A named path may be written from the folder, or from where the user stands."""
        root = _absolute(self.root)
        for candidate in (_absolute(path), _absolute(root / path)):
            if root in candidate.parents:
                return candidate.relative_to(root).as_posix()
        raise LocalError(f"{path} is not inside {self.root}.")


def _absolute(path: Path) -> Path:
    """Unlike `resolve`, this leaves links as they are."""
    return Path(os.path.normpath(path.absolute()))
