"""What searches of mail and of notes share."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

from pydantic import AfterValidator, Field

from waypost.contract.errors import invalid
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    AgentRequest,
    CollectionName,
    Count,
    Line,
    Model,
    Page,
    Paged,
    Timestamp,
)

_AGO = re.compile(r"(\d{1,5}) ?([smhdw])", re.ASCII)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str, *, is_end: bool = False, zone: tzinfo | None = UTC) -> Timestamp:
    """A date stands for its whole day. `zone` is for a time that names none, and None there means this machine's."""
    try:
        if ago := _AGO.fullmatch(text):
            time = datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        else:
            time = datetime.fromisoformat(text)
            time += timedelta(days=1, milliseconds=-1) if is_end and len(text) <= len("2000-01-01") else timedelta()
        in_utc = (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise invalid(
            f"`since` and `until` take a date (2026-03-04), a time (2026-03-04T09:30Z) or an age (90m, 12h, 7d), "
            f"and {text!r} is none."
        ) from None
    return in_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _check_moment(text: str) -> str:
    moment(text)
    moment(text, is_end=True)
    return text


# A filter that is unset is left out, since a cursor is bound to its request's JSON, and older ones must still fit.
Moment = Annotated[Annotated[str, Field(max_length=64), AfterValidator(_check_moment)] | None, OMITTED_IF_UNSET]
Words = Annotated[Line | None, OMITTED_IF_UNSET]


class FoundFile(Model):
    blob_id: str
    filename: str | None


class FindNotes(Paged):
    query: Line
    # Without it, every Collection that the caller may read.
    collection_id: CollectionName | None = None
    revision: Count | None = None
    # How the path begins.
    prefix: Words = None
    # When the note was last written.
    since: Moment = None
    until: Moment = None


class SearchMemory(AgentRequest, FindNotes):
    pass


class NoteHit(Model):
    collection_id: str
    collection_name: str
    path: str
    passage: str
    item_id: str
    blob_id: str
    # The revision that last wrote it, and when.
    revision: int
    written_at: Timestamp


class NoteHits(Page[NoteHit]):
    pass
