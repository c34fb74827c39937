"""Which file is which note, although macOS, Windows and Linux spell and compare names differently."""

import re
from collections.abc import Callable, Collection, Iterable

from waypost.contract.memory import plain_path

# Beside hidden files: what systems and editors leave in a folder unasked.
_LITTER = re.compile(
    r"""
    thumbs\.db | ehthumbs\.db | desktop\.ini | \$recycle\.bin | .*:zone\.identifier  # Windows
    | icon\r | __macosx                                                              # macOS
    | ~\$.* | ~wr[dl]\d+\.tmp                                                        # Office
    | .*~ | \#.*\# | .*\.(sw[op]|crswap) | .*___jb_(tmp|old)___                      # editors
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_unwanted(name: str) -> bool:
    return name.startswith(".") or _LITTER.fullmatch(name) is not None


def pair(paths: Iterable[str], files: Iterable[str]) -> dict[str, str]:
    """The file of each note's path: one of the same name, else one that looks the same, else one in another case."""
    pairs: dict[str, str] = {}
    waiting, free = sorted(paths), sorted(files)
    spellings: tuple[Callable[[str], str], ...] = (str, plain_path, lambda path: plain_path(path).lower())
    for spell in spellings:
        by_spelling = {spell(file): file for file in free}
        pairs |= {path: file for path in waiting if (file := by_spelling.pop(spell(path), None))}
        taken = set(pairs.values())
        waiting, free = [path for path in waiting if path not in pairs], [file for file in free if file not in taken]
    return pairs


class Folders:
    """The folders that some paths are in, so that a new path joins one of them and begins none that looks the same."""

    def __init__(self, paths: Collection[str]) -> None:
        self._known = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}
        self._by_look = {plain_path(folder): folder for folder in sorted(self._known)}

    def joined(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        if not slash or folder in self._known:
            return path
        return f"{self._by_look.get(plain_path(folder)) or self.joined(folder)}/{name}"
