"""The notes and files that a search finds: a few beside the mail, and all of them in Resources."""

from collections.abc import Awaitable, Callable, Container
from dataclasses import dataclass
from typing import Any

from waypost.contract.errors import Code, WaypostError
from waypost.contract.operations import owner
from waypost.contract.owner.inspection import BlobRow, Inspection
from waypost.contract.search import NoteHit
from waypost.state.display import Action, Link
from waypost.state.files.preview import Preview
from waypost.state.presenter import Presenter
from waypost.state.table import Cell, Row, actions_cell, time_cell, title_cell

_BESIDE_MAIL = 3
TITLES = {"notes": "search.notes", "files": "resources.files"}
NOTE_COLUMNS = ("search.note", "search.collection", "column.time", "column.actions")


@dataclass(frozen=True)
class Hit:
    blob_id: str
    name: str
    passage: str


@dataclass(frozen=True)
class Found:
    title: str
    hits: list[Hit]
    # To the whole list, if there are more.
    more: Link


async def beside_mail(
    call: Callable[..., Awaitable[Any]], say: Presenter, typed: str, shown_ids: Container[str]
) -> list[Found]:
    """`shown_ids` are the files whose passages the mail shows already."""
    notes = await call(owner.SEARCH_NOTES, query=typed, limit=_BESIDE_MAIL)
    files = await _attachments(call, typed)
    note_hits = [Hit(hit.blob_id, f"{hit.collection_name} / {hit.path}", hit.passage) for hit in notes.items]
    others = [row for row in files.items if isinstance(row, BlobRow) and row.blob_id not in shown_ids]
    file_hits = [Hit(row.blob_id, row.filename or row.blob_id, row.passage or "") for row in others[:_BESIDE_MAIL]]

    def found(tab: str, hits: list[Hit], has_more: bool) -> Found:
        more = Link(say.t("search.show_all"), say.link("/resources", tab=tab, q=typed)) if has_more else Link()
        return Found(say.t(TITLES[tab]), hits, more)

    has_more_files = files.has_more or len(others) > _BESIDE_MAIL
    groups = [found("notes", note_hits, notes.has_more), found("files", file_hits, has_more_files)]
    return [group for group in groups if group.hits]


async def _attachments(call: Callable[..., Awaitable[Any]], typed: str) -> Inspection:
    """Only an owner may list the Space's files. Anyone else finds those of their own mail in its rows."""
    try:
        return await call(owner.INSPECT, kind="blobs", type="attachment", query=typed, limit=3 * _BESIDE_MAIL)
    except WaypostError as refusal:
        if refusal.code != Code.FORBIDDEN:
            raise
        return Inspection(items=[], next_cursor=None, has_more=False)


def note_row(say: Presenter, hit: NoteHit) -> Row:
    cells = [
        title_cell(hit.path, note=hit.passage),
        Cell(hit.collection_name, href=say.link(f"/resources/{hit.collection_id}")),
        time_cell(hit.written_at),
        actions_cell(Action(say.t("common.preview"), Preview.get_name(), [hit.blob_id, hit.path])),
    ]
    return Row(f"{hit.collection_id} {hit.item_id}", cells)
