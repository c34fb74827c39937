"""What people type, paste and pipe in."""

import json
import re
import sys
from getpass import getpass
from io import StringIO
from pathlib import Path
from typing import Any, BinaryIO

from waypost.cli.errors import UsageError
from waypost.cli.output import warn
from waypost.client.errors import LocalError
from waypost.contract import limits
from waypost.contract.errors import invalid, too_large
from waypost.contract.text import STRAY_BYTE, decode, is_readable

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DURATION_PART = re.compile(r"(\d{1,12}(?:\.\d+)?)([smhdw])")
# Room for a longest text in UTF-16 whose every line ends in CRLF.
_MOST_TEXT_BYTES = 4 * limits.MAX_BODY_BYTES + 16


def json_object(text: str, option: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return fields

    def no_number(word: str) -> None:
        raise ValueError(f"{word} is no number")

    try:
        data = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=without_repeats, parse_constant=no_number)
    except (ValueError, RecursionError) as fault:
        raise invalid(f"{option} is not valid JSON: {str(fault)[:200]}.") from None
    if not isinstance(data, dict):
        raise invalid(f"{option} must be a JSON object.")
    return data


def seconds(duration: str | None) -> int | None:
    if duration is None:
        return None
    text = "".join(duration.lower().split())
    if not text or _DURATION_PART.sub("", text):
        raise UsageError(f"`{duration}` is not a duration. Write it with a unit, like 90s, 30m, 1h30m or 7d.")
    return round(sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in _DURATION_PART.findall(text)))


def wait_seconds(duration: str | None) -> float:
    """A wait may also be a bare number of seconds."""
    if duration and re.fullmatch(r"\d{1,12}(\.\d+)?", duration):
        return float(duration)
    return seconds(duration) or 0


def invitation_seconds(expires: str) -> int:
    if not 0 < (lifetime := seconds(expires) or 0) <= limits.MAX_INVITATION_SECONDS:
        raise UsageError(f"--expires must be from one second to {limits.MAX_INVITATION_SECONDS // 86400} days.")
    return lifetime


def given_text(message: str | None, body_file: Path | None) -> str | None:
    if message is not None and body_file:
        raise UsageError("Give the text with -m or with --body-file, not both.")
    return read_text(body_file) if body_file else message


def read_text(path: Path | None) -> str:
    """A file's text, or standard input's, as if it had been saved without a BOM, CRLF or a last newline."""
    if path is None or str(path) == "-":
        return _decode(sys.stdin.buffer, "Standard input") if sys.stdin else ""
    with path.open("rb") as file:
        return _decode(file, str(path))


def _decode(source: BinaryIO, name: str) -> str:
    raw = source.read(_MOST_TEXT_BYTES + 1)
    if len(raw) > _MOST_TEXT_BYTES:
        raise too_large(name, limits.MAX_BODY_BYTES, "bytes")
    content = decode(raw).text
    if not is_readable(content):
        raise LocalError(f"{name} is not UTF-8 or UTF-16 text. Save it as UTF-8, or attach it.")
    if strays := content.count(STRAY_BYTE):
        warn(f"{name} is not all UTF-8: {STRAY_BYTE} stands for what could not be read ({strays:,} in all).")
    return StringIO(content, newline=None).read().rstrip("\n")


def on_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def read_secret(prompt: str) -> str:
    """Never from an argument, which other users and the shell's history would see."""
    try:
        return getpass(prompt) if on_terminal() else read_text(None)
    except EOFError:
        return ""


def read_secret_line(prompt: str) -> str:
    """Leaves the rest of standard input for a question that follows."""
    return read_secret(prompt) if on_terminal() or not sys.stdin else sys.stdin.readline()


def confirmed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return bool(sys.stdin) and sys.stdin.readline().strip().lower() in ("y", "yes")
