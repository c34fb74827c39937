"""Changing part of a note. Each edit becomes the note's whole new text, which is screened and stored as any other."""

from functools import partial

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.memory import ItemChange
from waypost.core.files import blobs
from waypost.core.runtime.staging import staged
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.memory import ItemVersion

# An edit, and the live note that it is for.
Edit = tuple[ItemChange, ItemVersion | None]


def new_texts(tx: Transaction, edits: list[Edit]) -> list[str]:
    """It stages the reading of the notes, so call it before writing anything."""
    notes = [note for _, note in edits if note]
    if sum(note.size_bytes for note in notes) > limits.MAX_EDITED_BYTES:
        raise WaypostError(
            Code.RESOURCE_LIMIT,
            f"One call edits notes of at most {limits.MAX_EDITED_BYTES:,} bytes in all. Edit fewer, or split one.",
            limit=limits.MAX_EDITED_BYTES,
        )
    states = blobs.states(tx, [note.blob_id for note in notes])
    for note in notes:
        if states[note.blob_id] == "erased":
            raise invalid(f"The owner erased the content of {note.path!r}. Give it a whole new `text`.")
    return staged(tx, ("edits", *(note and note.blob_id for _, note in edits)), partial(_apply_all, edits=edits))


def _apply_all(contents: Contents, edits: list[Edit]) -> list[str]:
    return [_applied(edit, _text_of(contents, note) if note else None) for edit, note in edits]


def _text_of(contents: Contents, note: ItemVersion) -> str:
    """Decoded strictly, so that every byte outside the edit is stored again as it was."""
    text = blobs.as_text(contents.read(note.blob_id, 0, note.size_bytes))
    if text is None:
        raise invalid(f"{note.path!r} is not UTF-8 text, so no part of it can be changed. Give it a whole new `text`.")
    return text


def _applied(edit: ItemChange, text: str | None) -> str:
    if edit.append is not None:
        return (text or "") + _with_line_ends_of(text or "", edit.append)
    if text is None:
        raise WaypostError(Code.NOT_FOUND, f"There is no note at {edit.path!r}. Check its path, or give `text`.")
    old, new = (_with_line_ends_of(text, passage or "") for passage in (edit.old_text, edit.new_text))
    start = text.find(old)
    if start < 0:
        raise invalid(f"`old_text` is not in {edit.path!r}. Read the note, and copy the passage exactly.")
    if text.find(old, start + 1) >= 0:
        raise invalid(f"`old_text` is in {edit.path!r} more than once. Add the words around the one that you mean.")
    return text[:start] + new + text[start + len(old) :]


def _with_line_ends_of(text: str, passage: str) -> str:
    """A model writes LF, and a note from Windows ends every line in CRLF."""
    is_crlf = 0 < text.count("\n") == text.count("\r\n")
    return passage.replace("\r\n", "\n").replace("\n", "\r\n") if is_crlf else passage
