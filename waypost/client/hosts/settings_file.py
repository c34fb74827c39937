"""A host's settings file, changed in a few places and kept as it was in all others."""

import codecs
import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError

from waypost.client.errors import LocalError
from waypost.client.files import replacing
from waypost.client.hosts import jsonc
from waypost.client.hosts.jsonc import Key

Syntax = Literal["JSON", "JSON with comments", "TOML"]
_PARSERS = {"JSON": json.loads, "JSON with comments": jsonc.loads, "TOML": tomllib.loads}


class SettingsFile:
    """Changes stay in memory until `save`. Given `content`, it starts from that, whatever is on disk."""

    def __init__(self, path: Path, syntax: Syntax, *, content: bytes | None = None) -> None:
        self.path = path
        self.syntax: Syntax = syntax
        saved = path.read_bytes() if content is None and path.exists() else content or b""
        self._bom = saved.startswith(codecs.BOM_UTF8)
        self._crlf = saved.count(b"\r\n") == saved.count(b"\n") > 0
        self.changed = False
        try:
            self.text = (saved.replace(b"\r\n", b"\n") if self._crlf else saved).decode("utf-8-sig")
            if syntax != "TOML" and not self.text.strip():
                self.text = "{}\n"
            self._settings = _PARSERS[syntax](self.text)
        except (ValueError, RecursionError) as fault:
            raise self._refusal(f"it is not {syntax} in UTF-8 ({fault})") from None
        if not isinstance(self._settings, dict):
            raise self._refusal("it holds no object of settings")

    def get(self, *path: Key, expect: type = object) -> Any:
        """The value, or None where there is none."""
        if not path:
            return self._settings
        *above, key = path
        parent = self.get(*above, expect=list if isinstance(key, int) else dict) or {}
        members: dict[Any, Any] = dict(enumerate(parent)) if isinstance(parent, list) else parent
        if (value := members.get(key)) is not None and not isinstance(value, expect):
            raise self._refusal(f"`{'.'.join(map(str, path))}` is not {'a list' if expect is list else 'an object'}")
        return value

    def put(self, *path: Key, value: Any) -> None:
        if self.get(*path) == value:
            return
        *above, key = path
        if self.get(*above) is None:
            return self.put(*above, value=[value] if isinstance(key, int) else {key: value})
        edit = _put_toml if self.syntax == "TOML" else jsonc.put
        _assign(self._settings, path, deepcopy(value))
        self._edit(path, lambda: edit(self.text, path, value))

    def remove(self, *path: Key) -> None:
        """Whatever is left empty above it goes too."""
        *above, key = path
        if self.get(*path) is None:
            return None
        if above and len(self.get(*above)) == 1:
            return self.remove(*above)
        edit = _remove_toml if self.syntax == "TOML" else jsonc.remove
        del self.get(*above)[key]
        return self._edit(path, lambda: edit(self.text, path))

    def include(self, *path: Key, value: Any) -> None:
        """Add to a list, unless it is there."""
        if value not in (present := self.get(*path, expect=list) or []):
            self.put(*path, len(present), value=value)

    def save(self) -> None:
        if not self.text.strip("{} \t\n") and not self.path.is_symlink():
            return self.path.unlink()
        text = self.text.replace("\n", "\r\n") if self._crlf else self.text
        # Settings are often links into a folder of dotfiles.
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            file.write(text.encode("utf-8-sig" if self._bom else "utf-8"))

    def _edit(self, path: tuple[Key, ...], edited_text: Callable[[], str]) -> None:
        """The text is taken only if it reads as the settings are meant to."""
        with suppress(ValueError, TOMLKitError):
            self.text = edited_text()
            if _PARSERS[self.syntax](self.text) == self._settings:
                self.changed = True
                return
        raise self._refusal(f"`{path[0]}` is written in a form that can't be edited")

    def _refusal(self, reason: str) -> LocalError:
        return LocalError(f"Can't change {self.path}: {reason}. Nothing was changed. Mend the file, then try again.")


def _assign(parent: Any, path: tuple[Key, ...], value: Any) -> None:
    for key in path[:-1]:
        parent = parent[key]
    if path[-1] == len(parent):
        parent.append(value)
    else:
        parent[path[-1]] = value


def _put_toml(text: str, path: tuple[Key, ...], value: Any) -> str:
    document = tomlkit.parse(text)
    # Where the file uses dotted keys, write an inline table. A `[heading]` would capture the keys that follow it.
    if isinstance(value, dict) and any(key and key.key == path[0] and key.is_dotted() for key, _ in document.body):
        inline = tomlkit.inline_table()
        inline.update(value)
        value = inline
    _assign(document, path, value)
    return document.as_string()


def _remove_toml(text: str, path: tuple[Key, ...]) -> str:
    document = tomlkit.parse(text)
    parent: Any = document
    for key in path[:-1]:
        parent = parent[key]
    del parent[path[-1]]
    return document.as_string()
