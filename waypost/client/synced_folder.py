"""A folder that is kept in step with a Collection: which of its files count, and what it last agreed on."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from waypost.client.errors import LocalError
from waypost.client.files import replacing, sha256_of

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
        """False for what is hidden, is a link, or lies under either, unless that or the path itself was named."""
        item = PurePosixPath(path)
        if any(part.startswith(OWN_PREFIX) for part in item.parts):
            return False
        for step in (item, *item.parents[:-1]):
            if str(step) in self.state.named:
                return True
            if step.name.startswith(".") or os.path.islink(self.root / step):  # noqa: PTH114 (this one never raises)
                return False
        return True

    def digest(self, path: str) -> str | None:
        file = self.root / path
        return sha256_of(file) if file.is_file() else None

    def scan(self, passed_over: list[str], folder: str = "") -> Iterator[str]:
        """The paths of the files that count. The others are added to `passed_over`."""
        for entry in sorted(os.scandir(self.root / folder), key=lambda entry: entry.name):
            path = folder + entry.name
            if entry.name.startswith(OWN_PREFIX):
                continue
            leads_to_named = any(named.startswith(f"{path}/") for named in self.state.named)
            if entry.is_dir() and (leads_to_named or self.counts(path)):
                yield from self.scan(passed_over, f"{path}/")
            elif entry.is_file() and self.counts(path):
                yield path
            else:
                passed_over.append(path)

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
