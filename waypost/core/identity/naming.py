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
    """Two names are the same if they differ only in case, in Unicode form, or in spaces at their ends."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def free_name(wanted: str, taken: Iterable[str], *, exact: bool) -> str:
    keys = set(map(name_key, taken))
    if name_key(wanted) not in keys:
        return wanted
    if exact:
        raise invalid(f"The name {wanted!r} is taken. Pick another.").because("display_name_taken", name=wanted)
    # Leave room for the number, since a name must fit in a request that refers to it.
    stem = wanted.encode()[: limits.MAX_LABEL_BYTES - 12].decode(errors="ignore").strip()
    numbered = (f"{stem} ({number})" for number in itertools.count(2))
    return next(name for name in numbered if name_key(name) not in keys)


def require_one_line(description: str) -> None:
    if len(description.splitlines()) > 1:
        raise invalid("`description` must be one line.").because("one_line")


def edited(tx: Transaction, request: Edit, name: str, description: str | None, taken: Iterable[str]) -> dict[str, str]:
    """The columns after an edit. One that shares its name already may keep it."""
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
