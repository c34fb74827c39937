"""What the commands that search share: their options, and how they show what they found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from waypost.cli.options import Parameter
from waypost.cli.output import local_time, show_table
from waypost.contract.light.deferred import LoadedOnUse

if TYPE_CHECKING:
    from waypost.contract import search
else:
    search = LoadedOnUse("search")

Word = Annotated[str, Parameter(help="A word that must match, in any language.")]
Words = Annotated[str, Parameter(help="More of them. Double quotes inside an argument make an exact phrase.")]
Since = Annotated[str | None, Parameter(help="Only from this date or time on, or within an age such as 7d.")]
Until = Annotated[str | None, Parameter(help="Only up to this date or time.")]


def times(since: str | None, until: str | None) -> dict[str, Any]:
    """A date typed here means this machine's day. An age is passed on as it is, so that `--cursor` still fits."""
    given = {"since": since, "until": until}
    return {
        name: search.moment(text, is_end=name == "until", zone=None) if text and "-" in text else text
        for name, text in given.items()
    }


def passage(preview: str, found_in: "search.FoundFile | None") -> str:
    return f"[{found_in.filename or found_in.blob_id}] {preview}" if found_in else preview


def show_notes(hits: Sequence["search.NoteHit"]) -> None:
    rows = ([hit.collection_name, hit.path, local_time(hit.written_at), hit.passage] for hit in hits)
    show_table(["COLLECTION", "NOTE", "WRITTEN", "PASSAGE"], rows)
