"""Git checkouts, recognised from their files: a hook has no time to run Git."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from waypost.client.files import replacing

# Random names kept in Git's own folder, where they move with the checkout and are neither committed nor cloned.
MarkName = Literal["waypost-checkout", "waypost-team"]


class Checkout(NamedTuple):
    """A repository's main checkout, or a worktree that is linked to it."""

    root: Path
    git_dir: Path

    @classmethod
    def at(cls, root: Path) -> "Checkout | None":
        if not os.path.lexists(link := root / ".git"):
            return None
        return cls(root, _named_in(link, "gitdir: ") or link)

    @classmethod
    def around(cls, folder: Path) -> "Checkout | None":
        return next(filter(None, map(cls.at, (folder, *folder.parents))), None)

    @property
    def shared_dir(self) -> Path:
        """What all the worktrees of its repository have in common."""
        return _named_in(self.git_dir / "commondir") or self.git_dir

    @property
    def is_known_to_its_repository(self) -> bool:
        """Any folder can claim in its `.git` to be a worktree. A real one is named by the repository in turn."""
        shared = self.shared_dir
        if shared == self.git_dir:
            return shared == self.root / ".git"
        return self.git_dir.parent.parent == shared and linked_root(self.git_dir) == self.root

    @property
    def main_root(self) -> Path | None:
        """For a linked worktree, its repository's main checkout. A bare repository has none."""
        shared = self.shared_dir
        is_linked = shared != self.git_dir and shared.name == ".git" and self.is_known_to_its_repository
        return shared.parent if is_linked else None

    def mark(self, name: MarkName) -> str | None:
        return _text(self._mark_file(name))

    def mark_anew(self, name: MarkName) -> str:
        with replacing(self._mark_file(name)) as file:
            file.write((mark := os.urandom(16).hex()).encode())
        return mark

    def _mark_file(self, name: MarkName) -> Path:
        return (self.shared_dir if name == "waypost-team" else self.git_dir) / name


def linked_root(git_dir: Path) -> Path | None:
    """Where Git last knew a linked worktree to be."""
    return link.parent if (link := _named_in(git_dir / "gitdir")) else None


def main_root_around(folder: Path) -> Path | None:
    return checkout.main_root if (checkout := Checkout.around(folder)) else None


def up_to_root(folder: Path) -> list[Path]:
    """A folder and those above it, as far as the root of its checkout, since one checkout may lie inside another."""
    checkout = Checkout.around(folder)
    return [one for one in (folder, *folder.parents) if not checkout or one.is_relative_to(checkout.root)]


def _named_in(file: Path, prefix: str = "") -> Path | None:
    """The path that one of Git's files holds, which may be relative to that file's folder."""
    with suppress(ValueError):
        return Path(os.path.realpath(file.parent / text.removeprefix(prefix))) if (text := _text(file)) else None
    return None


def _text(file: Path) -> str | None:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes()).strip()
    return None
