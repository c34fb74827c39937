"""The small shapes that state hands to components. Their text is already in the viewer's language."""

from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["", "accent", "good", "warning", "danger"]


@dataclass(frozen=True)
class Option:
    value: str
    label: str


@dataclass(frozen=True)
class Link:
    label: str = ""
    href: str = ""
    is_current: bool = False
    count: int = 0


@dataclass(frozen=True)
class Badge:
    label: str = ""
    tone: Tone = ""


@dataclass(frozen=True)
class Person:
    name: str = ""
    # Empty only for the owner, so that no display name can pose as the owner.
    handle: str = ""
    kind: str = ""
    initial: str = ""
    # The avatar's CSS classes.
    look: str = ""
    href: str = ""


@dataclass(frozen=True)
class Problem:
    title: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Fact:
    label: str
    value: str


@dataclass(frozen=True)
class Pager:
    previous_href: str = ""
    next_href: str = ""


@dataclass(frozen=True)
class Action:
    """A button that opens a dialog."""

    label: str
    dialog: str
    subject: list[str] = field(default_factory=list)
    look: str = ""
