"""Reservations: telling other agents which files one is working on."""

import posixpath
import unicodedata
from typing import Annotated

from pydantic import AfterValidator

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.fields import (
    AgentRequest,
    AgentWrite,
    Id,
    Label,
    LeaseSeconds,
    Line,
    Model,
    Page,
    Paged,
    Timestamp,
    at_most_bytes,
    at_most_items,
)
from waypost.contract.light.choices import WHOLE_PROJECT


def normal_path(given: str) -> str:
    """One spelling for each path. A folder ends in a slash."""
    path = unicodedata.normalize("NFC", given.strip()).replace("\\", "/")
    if path == "**" or path.endswith("/**"):
        path = path.removesuffix("**") or WHOLE_PROJECT
    if not path or not path.isprintable():
        raise invalid(f"The path {given[:200]!r} is empty or holds a control character.")
    if "*" in path or "?" in path:
        raise invalid(f"The path {given[:200]!r} is a pattern. Name a file, or a folder as `src/api/` or `src/api/**`.")
    normal = posixpath.normpath(path)
    if normal.split("/")[0] in ("", "..") or normal[1:3] == ":/":
        raise invalid(f"The path {given[:200]!r} must be relative to the project's root, and lie inside it.")
    if normal.count("/") >= limits.MAX_PATH_DEPTH:
        raise invalid(f"The path {given[:200]!r} is more than {limits.MAX_PATH_DEPTH} folders deep.")
    return f"{normal}/" if path.endswith("/") or normal == "." else normal


Path = Annotated[str, at_most_bytes(limits.MAX_PATH_BYTES), AfterValidator(normal_path)]
Paths = Annotated[list[Path], at_most_items(limits.MAX_RESERVED_PATHS)]


class Reserve(AgentWrite):
    # With `release`, an empty list gives back all that the caller holds.
    paths: Paths
    # Reservations in different projects don't meet. One with no project meets those of every project.
    project: Label | None = None
    note: Line | None = None
    lease_seconds: LeaseSeconds | None = None
    release: bool = False
    # The task that they are for. Left out, the one that the caller claimed last, or the only one that it has opened.
    message_id: Id | None = None
    # Set by a program that renews for the holder. It renews what is still held, and takes nothing anew.
    automatic: bool = False


class Reservation(Model):
    path: str
    project: str | None
    holder: str
    holder_id: str
    note: str | None
    # The task that it ends with.
    message_id: str | None
    created_at: Timestamp
    ends_at: Timestamp
    lease_seconds: int


class Reserved(Model):
    # What this call took or renewed, and what it gave back.
    reservations: list[Reservation]
    released: list[str]


class ListReservations(AgentRequest, Paged):
    # Given, only other agents' reservations that these paths would run into are listed.
    paths: Paths | None = None
    project: Label | None = None


class ReservationPage(Page[Reservation]):
    pass
