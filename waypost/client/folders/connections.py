"""The map from folder to agent. It lies in the config folder, so nothing in a project can change it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from waypost.client.errors import LocalError
from waypost.client.files import replacing
from waypost.client.folders.checkouts import Checkout, linked_root, up_to_root
from waypost.client.profiles import config_dir, private_folder

# A profile's name for each host. None says that the folder was disconnected, which keeps it out of its team.
Agents = dict[str, str | None]


class Team(NamedTuple):
    """Where a repository's worktrees get their agents, and for which hosts."""

    data: str
    space_id: str
    hosts: list[str]
    wakes_per_hour: int | None = None


class Place(NamedTuple):
    """Where a marked checkout was last seen."""

    root: str
    git_dir: str


class Connections:
    def __init__(self) -> None:
        self.folders: dict[str, Agents] = {}
        # From `connect --global`, for folders that have no agent of their own.
        self.everywhere: dict[str, str] = {}
        # These two go by the marks in Git's folder.
        self.teams: dict[str, Team] = {}
        self.checkouts: dict[str, Place] = {}

    @classmethod
    def read(cls) -> Self:
        path = config_dir() / "folders.json"
        try:
            saved = json.loads(path.read_text("utf-8-sig"))
            connections = cls()
            connections.folders = {folder: {**agents} for folder, agents in saved["folders"].items()}
            connections.everywhere = {**saved["everywhere"]}
            connections.teams = {mark: Team(*team) for mark, team in saved["teams"].items()}
            connections.checkouts = {mark: Place(*place) for mark, place in saved["checkouts"].items()}
            if not all(isinstance(text, str) for text in connections._texts()):
                raise ValueError("a name or path is not text")
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as fault:
            advice = "Mend it, or delete it and run `waypost connect` in each project again."
            raise LocalError(f"{path} is not a usable map of folders ({fault!r}). {advice}") from None
        return connections

    @classmethod
    def seen_from(cls, folder: Path) -> Self:
        """The map, brought up to date if the checkout around this folder has moved here or taken another's place."""
        connections = cls.read()
        if (checkout := Checkout.around(folder)) and connections._follow_moves(checkout):
            # A sandbox may not write here, and then finds the move again each time.
            with suppress(OSError), cls.changing(folder):
                pass
        return connections

    @classmethod
    @contextmanager
    def changing(cls, folder: Path) -> Iterator[Self]:
        """One program at a time. The map is saved if the block ends well."""
        from filelock import FileLock

        with FileLock(private_folder() / "folders.lock"):
            connections = cls.read()
            if checkout := Checkout.around(folder):
                connections._follow_moves(checkout)
            yield connections
            with replacing(config_dir() / "folders.json", 0o600) as file:
                file.write(json.dumps(vars(connections), indent=2).encode() + b"\n")

    def connected_folder(self, folder: Path, host: str | None = None) -> Path | None:
        """The nearest folder, this one or one above it, that decides for this host or for any."""
        for one in up_to_root(folder):
            agents = self.folders.get(str(one), {})
            if host in agents if host else any(agents.values()):
                return one
        return None

    def agents_at(self, folder: Path) -> dict[str, str]:
        agents = self.folders.get(str(self.connected_folder(folder)), {})
        return {host: name for host, name in agents.items() if name}

    def agent_at(self, folder: Path, host: str) -> str | None:
        return self.folders.get(str(self.connected_folder(folder, host)), {}).get(host)

    def team_at(self, folder: Path) -> Team | None:
        checkout = Checkout.around(folder) if self.teams else None
        if checkout and checkout.is_known_to_its_repository:
            return self.teams.get(checkout.mark("waypost-team") or "")
        return None

    def has_team(self, host: str) -> bool:
        return any(host in team.hosts for team in self.teams.values())

    def awaits_teammate(self, folder: Path, host: str) -> bool:
        team = self.team_at(folder)
        return team is not None and host in team.hosts and not self.connected_folder(folder, host)

    def places_of(self, name: str) -> list[tuple[str, Path]]:
        """Each host and folder in which an agent works, if the folder still exists."""
        for mark in list(self.checkouts):
            self._follow(mark)
        return [
            (host, Path(folder))
            for folder, agents in self.folders.items()
            for host, agent in agents.items()
            if agent == name and Path(folder).is_dir()
        ]

    def connect(self, folder: Path, host: str, name: str) -> None:
        self.folders.setdefault(str(folder), {})[host] = name
        self.mark(folder)

    def disconnect(self, folder: Path, host: str) -> None:
        agents = self.folders.setdefault(str(folder), {})
        agents.pop(host, None)
        if self.awaits_teammate(folder, host):
            agents[host] = None
        if not agents:
            del self.folders[str(folder)]

    def mark(self, folder: Path) -> str | None:
        """The mark of the checkout around a folder, which is given one if it has none of its own."""
        if not (checkout := Checkout.around(folder)):
            return None
        if not self._is_noted(checkout):
            self.checkouts = {mark: place for mark, place in self.checkouts.items() if place.root != str(checkout.root)}
            # Without a mark, a move is not followed, but the folder works.
            with suppress(OSError):
                self.checkouts[checkout.mark_anew("waypost-checkout")] = Place(*map(str, checkout))
        return checkout.mark("waypost-checkout")

    def add_to_team(self, checkout: Checkout, host: str, team: Team) -> None:
        mark = checkout.mark("waypost-team") or checkout.mark_anew("waypost-team")
        old = self.teams.get(mark, team)
        hosts = sorted({*old.hosts, host})
        self.teams[mark] = team._replace(hosts=hosts, wakes_per_hour=team.wakes_per_hour or old.wakes_per_hour)

    def _texts(self) -> Iterator[object]:
        for agents in (*self.folders.values(), self.everywhere):
            yield from filter(None, agents.values())
        for team in self.teams.values():
            yield from (team.data, team.space_id, *team.hosts)
        for place in self.checkouts.values():
            yield from place

    def _is_noted(self, checkout: Checkout) -> bool:
        place = self.checkouts.get(checkout.mark("waypost-checkout") or "")
        return place is not None and place.root == str(checkout.root)

    def _follow_moves(self, checkout: Checkout) -> bool:
        if not self.checkouts or self._is_noted(checkout):
            return False
        displaced = [mark for mark, place in self.checkouts.items() if place.root == str(checkout.root)]
        moved = [self._follow(mark) for mark in displaced]
        if (mark := checkout.mark("waypost-checkout")) in self.checkouts:
            moved.append(self._follow(mark or "", checkout.root))
        return any(moved)

    def _follow(self, mark: str, seen_at: Path | None = None) -> bool:
        """Move a checkout's folders to where it is now. A copy has the same mark, but the original is still there."""
        old_root, git_dir = map(Path, self.checkouts[mark])
        candidates = map(Checkout.at, filter(None, (old_root, seen_at, linked_root(git_dir))))
        now = next((one for one in candidates if one and one.mark("waypost-checkout") == mark), None)
        if not now or now.root == old_root:
            return False
        # A checkout that lay inside this one has a mark of its own, and is followed by that.
        roots = [Path(place.root) for place in self.checkouts.values()]
        inner = [root for root in roots if old_root in root.parents]
        for folder in map(Path, list(self.folders)):
            if folder.is_relative_to(old_root) and not any(map(folder.is_relative_to, inner)):
                self.folders[str(now.root / folder.relative_to(old_root))] = self.folders.pop(str(folder))
        self.checkouts[mark] = Place(*map(str, now))
        return True
