"""The names and descriptions of Spaces, Actors and Collections.

No name is given twice among its kind. That is checked here, not by an index, since 0.1.0 stored equal names.
"""

import itertools
import unicodedata
from collections.abc import Iterable

from waypost.contract import limits
from waypost.contract.errors import invalid
from waypost.contract.owner.provisioning import Edit
from waypost.core.runtime import audit
from waypost.store.sql.transaction import Transaction


def name_key(name: str) -> str:
    """Two names are the same if they differ only in case, in Unicode form, in spacing or in invisible characters."""
    visible = "".join(each for each in name if unicodedata.category(each) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def qualified(name: str, mark: str) -> str:
    """`name (mark)`, with the name cut short if the whole would be too long to give in a request."""
    room = max(0, limits.MAX_LABEL_BYTES - len(f" ({mark})".encode()))
    return f"{name.encode()[:room].decode(errors='ignore').strip()} ({mark})"


def free_name(wanted: str, taken: Iterable[str], *, exact: bool, whose: str | None = None) -> str:
    """A name that is taken gets the handle `whose`, or else a number."""
    keys = set(map(name_key, taken))
    if name_key(wanted) not in keys:
        return wanted
    if exact:
        raise invalid(f"The name {wanted!r} is taken. Pick another.").because("display_name_taken", name=wanted)
    marks = itertools.chain([whose] if whose else [], map(str, itertools.count(2)))
    return next(name for mark in marks if name_key(name := qualified(wanted, mark)) not in keys)


def require_one_line(description: str) -> None:
    if len(description.splitlines()) > 1:
        raise invalid("`description` must be one line.").because("one_line")


def edited(tx: Transaction, request: Edit, name: str, description: str | None, taken: Iterable[str]) -> dict[str, str]:
    """The name and description after an edit. A name is checked only if it changes, so old duplicates may stay."""
    if request.display_name is None and request.description is None:
        raise invalid("Give `display_name`, `description` or both.")
    before = {"display_name": name, "description": description or ""}
    after = before | request.model_dump(include=set(before), exclude_none=True)
    require_one_line(after["description"])
    if name_key(after["display_name"]) != name_key(name):
        free_name(after["display_name"], taken, exact=True)
    changed = {column: text for column, text in after.items() if text != before[column]}
    audit.note(tx, changes=changed | {f"old_{column}": before[column] for column in changed})
    return after
