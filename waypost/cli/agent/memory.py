"""`memory`: a folder kept in step with a Collection, and that Collection's history."""

import difflib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from waypost.cli import errors, searching
from waypost.cli.options import CursorOption, JsonOption, LimitOption, ProfileOption
from waypost.cli.output import count, local_time, one_line, progress_bar, say, show_json, show_more, show_table, warn
from waypost.cli.searching import Since, Until, Word, Words
from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.memory_sync import pulling, pushing
from waypost.client.memory_sync.folder import SyncedFolder
from waypost.client.profiles import load_profile
from waypost.contract.memory import Comparison, Difference, MemoryItem

memory = App(name="memory", help="Keep a folder in step with a memory Collection, and see its history.")

Folder = Annotated[Path, Parameter(name="DIR", help="The folder.")]
CollectionOption = Annotated[
    str | None, Parameter(name="--collection", help="A Collection's name or id; else the folder's, or your only one.")
]
IncludeOption = Annotated[
    list[Path] | None,
    Parameter(name="--include", consume_multiple=True, help="Skipped files or links to sync too, from now on."),
]

_MOST_PATHS_SHOWN = 20


@memory.command
def push(
    root: Folder,
    /,
    *,
    delete: bool = False,
    include: IncludeOption = None,
    collection: CollectionOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Publish a folder's new and changed files as one revision.

    Args:
        delete: Also delete the items whose files are gone. Earlier revisions keep them.
    """
    if not root.is_dir():
        raise LocalError(f"{root} is not a folder.")
    folder = SyncedFolder(root, include or ())
    # The server stores every new file before it answers, which for thousands of them takes minutes.
    with load_profile(profile).client(timeout=1800) as client, progress_bar("Pushing", in_bytes=False) as progress:
        collection_id = _choose(client, collection, folder)
        pushed = pushing.push(client, folder, collection_id, delete=delete, progress=progress)
    if json:
        show_json(pushed.published.model_dump() | {k: v for k, v in vars(pushed).items() if k != "published"})
    else:
        _show_pushed(pushed)
    for path, reason in pushed.left_out.items():
        warn(one_line(f"Left out {path}: {reason}."))
    return errors.REFUSED if pushed.left_out else errors.DONE


def _show_pushed(pushed: pushing.Pushed) -> None:
    revision = pushed.published.revision
    say(
        f"Published revision {revision}." if pushed.published.changed else f"Nothing changed since revision {revision}."
    )
    _show_paths("Written", pushed.written)
    _show_paths("Deleted", pushed.deleted)
    _show_paths("Gone from the folder, and kept unless you add --delete", pushed.missing)
    _show_paths("Hidden, temporary or a link, and skipped unless named with --include", pushed.skipped, most=None)
    _show_paths("The same as what the owner erased, and so not sent", pushed.erased, most=None)


@memory.command
def pull(
    root: Folder,
    /,
    *,
    restore: bool = False,
    include: IncludeOption = None,
    collection: CollectionOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Bring a folder to the newest revision. It never overwrites a local edit.

    Args:
        restore: Also bring back the files that you deleted here.
    """
    folder = SyncedFolder(root, include or ())
    with load_profile(profile).client() as client, progress_bar("Pulling", in_bytes=False) as progress:
        collection_id = _choose(client, collection, folder)
        pulled = pulling.pull(client, folder, collection_id, restore=restore, progress=progress)
    if json:
        show_json(asdict(pulled))
    else:
        say(f"Pulled revision {pulled.revision}.")
        _show_paths("Written", pulled.written)
        _show_paths("Deleted", pulled.deleted)
        _show_paths("Edited here, and left as they are", pulled.kept)
        _show_paths("Deleted here, and not brought back unless you add --restore", pulled.missing)
        _show_paths("Hidden, temporary or behind a link, and skipped unless named with --include", pulled.skipped)
        _show_paths("Erased by the owner, and so not fetched", pulled.erased)
    for path, reason in pulled.unwritable.items():
        warn(f"Can't write {path}: {reason}.")
    for copy in pulled.conflicts:
        warn(
            f"Conflict: your file is kept, and the Collection's is saved as {copy}. Merge them, delete that, and push."
        )
    return errors.REFUSED if pulled.conflicts or pulled.unwritable else errors.DONE


@memory.command
def search(
    word: Word,
    /,
    *words: Words,
    collection: str | None = None,
    prefix: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """Find notes by their words, the last written first.

    Args:
        collection: A Collection's name or id; else all that you may read.
        prefix: Only notes whose path begins so.
    """
    filters = {"collection_id": collection, "prefix": prefix, **searching.times(since, until)}
    with load_profile(profile).client() as client:
        page = client.search_memory(" ".join([word, *words]), limit=limit, cursor=cursor, **filters)
    if json:
        return show_json(page)
    if not page.items:
        return say("Nothing matches.")
    searching.show_notes(page.items)
    show_more(page.has_more, page.next_cursor)


@memory.command
def log(
    *, limit: int = 20, collection: CollectionOption = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """List the newest revisions, with what each changed.

    Args:
        limit: How many.
    """
    revisions = []
    with load_profile(profile).client() as client:
        collection_id = _choose(client, collection)
        newest = client.read_memory(collection_id, limit=1)
        oldest = newest.oldest_revision
        for number in range(newest.revision, max(newest.revision - limit, (oldest or 1) - 1), -1):
            page = client.read_memory(collection_id, revision=number, limit=1)
            facts = page.model_dump(include={"revision", "published_at", "author", "active_items", "tombstones"})
            # What the oldest one changed can't be told, once its parent has been pruned.
            differences = [] if number == oldest else _compare(client, collection_id, number - 1, number)
            changes = Counter(difference.change for difference in differences)
            revisions.append(facts | {"changes": dict(changes)})
    if json:
        return show_json({"collection_id": collection_id, "items": revisions})
    if not revisions:
        return say("There is no revision to show.")
    show_table(
        ["REVISION", "PUBLISHED", "BY", "ITEMS", "CHANGES"],
        (
            [
                *(revision["revision"], local_time(revision["published_at"])),
                *(revision["author"], revision["active_items"]),
                ", ".join(f"{number} {change}" for change, number in sorted(revision["changes"].items())),
            ]
            for revision in revisions
        ),
    )


@memory.command
def diff(
    a: int, b: int, /, *, collection: CollectionOption = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """Show what changed between two revisions, line by line for text.

    Args:
        a: The revision to start from; 0 is the empty Collection.
        b: The revision to end at.
    """
    with load_profile(profile).client() as client:
        collection_id = _choose(client, collection)
        differences = _compare(client, collection_id, a, b)
        if json:
            whole = {"items": differences, "next_cursor": None, "has_more": False}
            return show_json(Comparison(collection_id=collection_id, from_revision=a, to_revision=b, **whole))
        for difference in sorted(differences, key=_paths):
            say(one_line(f"{difference.change}: {_paths(difference)}"))
            before = _lines(client, collection_id, a, difference.before)
            after = _lines(client, collection_id, b, difference.after)
            if before is None or after is None:
                say("  (not text, or too large to show)")
            elif changed := list(difflib.unified_diff(before, after, lineterm=""))[2:]:
                say("\n".join(changed))
    say(f"{count(len(differences), 'item')} changed from revision {a} to {b}.")


def _compare(client: Client, collection_id: str, a: int, b: int) -> list[Difference]:
    return list(every(client.compare_memory, collection_id=collection_id, from_revision=a, to_revision=b))


def _paths(difference: Difference) -> str:
    return " -> ".join(dict.fromkeys(item.path for item in (difference.before, difference.after) if item))


def _lines(client: Client, collection_id: str, revision: int, item: MemoryItem | None) -> list[str] | None:
    if item is None or item.deleted_in_revision is not None:
        return []
    text = client.read_memory(collection_id, revision=revision, path=item.path, include_text=True).items[0].text
    return None if text is None else text.splitlines()


def _choose(client: Client, wanted: str | None, folder: SyncedFolder | None = None) -> str:
    if wanted := wanted or (folder.state.collection_id if folder else None):
        return client.read_memory(wanted, limit=1).collection_id
    me = client.describe()
    visible = {held.collection_id: held.display_name for held in me.memory_collections}
    own = [held.collection_id for held in me.memory_collections if held.source_actor_id == me.actor_id] or [*visible]
    if len(own) == 1:
        return own[0]
    if not own:
        raise LocalError("This token reaches no Collection. The owner can add or share one: see `waypost collection`.")
    raise errors.UsageError(f"Choose with --collection: {', '.join(f'{visible[id_]} ({id_})' for id_ in own)}.")


def _show_paths(label: str, paths: Sequence[str], most: int | None = _MOST_PATHS_SHOWN) -> None:
    if shown := paths[:most]:
        rest = [f"and {len(paths) - len(shown):,} more"] if len(paths) > len(shown) else []
        say("\n  ".join([f"{label}:", *map(one_line, shown), *rest]))
