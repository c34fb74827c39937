"""The wording of the dashboard and of notifications. Every `.toml` file in this folder adds to one catalogue."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "zh")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """Each dotted key, with its text in each language."""
    files = sorted(Path(__file__).parent.glob("*.toml"))
    return {key: texts for file in files for key, texts in _entries(tomllib.loads(file.read_text("utf-8-sig")), "")}


def _entries(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, str]]]:
    for name, entry in table.items():
        if any(isinstance(member, str) for member in entry.values()):
            yield prefix + name, entry
        else:
            yield from _entries(entry, f"{prefix}{name}.")


def translate(language: str, key: str, /, **facts: Any) -> str:
    """An entry may give a singular as `en_one`, which is used when `count` is 1."""
    texts = catalogue()[key]
    count = facts.get("count")
    singular = texts.get(f"{language}_one") if isinstance(count, int) and count == 1 else None
    return (singular or texts[language]).format_map(facts)


def other_language(language: str) -> str:
    return "en" if language == "zh" else "zh"
