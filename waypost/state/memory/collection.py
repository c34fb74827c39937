"""One revision of a Collection, or what differs between two. Either stays put while newer ones are published.

Its other tabs list its revisions and its shares.
"""

import asyncio
from dataclasses import dataclass, field
from itertools import islice

import reflex as rx

from waypost.contract import limits
from waypost.contract.limits import file_size
from waypost.contract.memory import Difference, MemoryItem
from waypost.contract.operations import owner
from waypost.contract.owner.collections import Revision
from waypost.contract.owner.inspection import MAX_PREVIEW_BYTES
from waypost.contract.text import STRAY_BYTE
from waypost.state.display import Action, Badge, Link, Option, Pager, Person
from waypost.state.files.preview import Preview
from waypost.state.memory import sharing
from waypost.state.memory.diffs import MAX_LINES, DiffLine, line_diff
from waypost.state.presenter import Presenter, address, as_json
from waypost.state.table import (
    Cell,
    Row,
    Table,
    TableState,
    actions_cell,
    badge_cell,
    code_cell,
    folded_cell,
    number_cell,
    person_cell,
    time_cell,
    title_cell,
)

# The first few changes come with the start of their diff; any one can be asked for in full.
_DIFFS_AT_FIRST = 8
_LINES_AT_FIRST = 60
_LINES_AT_MOST = 2400
_LIST_TABS = {"revisions": "collection.revisions", "sharing": "sharing.title"}


@dataclass(frozen=True)
class Heading:
    collection_id: str = ""
    name: str = ""
    scope: str = ""
    description: str = ""
    source: Person = field(default_factory=Person)
    summary: str = ""
    published_at: str = ""
    published_by: str = ""
    export_href: str = ""


@dataclass(frozen=True)
class Change:
    item_id: str
    path: str
    badge: Badge
    notes: list[str]
    lines: list[DiffLine]
    more_href: str
    blob_id: str


def _item_row(say: Presenter, item: MemoryItem) -> Row:
    deleted = item.deleted_in_revision
    cells = [
        folded_cell(item.path, as_json(item.metadata)),
        badge_cell(Badge(say.t("collection.deleted_in", revision=deleted), "danger"))
        if deleted
        else Cell(note=say.t("collection.present")),
        Cell(f"@{item.author}"),
        Cell(file_size(item.size_bytes)),
        code_cell(item.sha256[:12]),
        actions_cell(Action(say.t("common.preview"), Preview.get_name(), [item.blob_id, item.path])),
    ]
    return Row(item.item_id, cells)


def _base_for(revision: int, oldest: int) -> int:
    """Its parent, or the empty Collection where that has been pruned."""
    return revision - 1 if revision > oldest else 0


def _revision_row(say: Presenter, path: str, revision: Revision, oldest: int) -> Row:
    number = revision.revision
    cells = [
        title_cell(say.t("collection.revision", revision=number), say.link(path, revision=number)),
        person_cell(say.person(revision.producer_id)),
        number_cell(revision.changes, say.link(path, revision=number, base=_base_for(number, oldest))),
        time_cell(revision.committed_at),
    ]
    return Row(str(number), cells)


class CollectionPage(TableState):
    # One of `_LIST_TABS`; empty while a revision is shown.
    tab: rx.Field[str] = rx.field("")
    warning: rx.Field[str] = rx.field("")
    heading: rx.Field[Heading] = rx.field(default_factory=Heading)
    tabs: rx.Field[list[Link]] = rx.field(default_factory=list)
    revisions: rx.Field[list[Option]] = rx.field(default_factory=list)
    revision: rx.Field[str] = rx.field("")
    # The revision that it is compared with; empty while its items are listed.
    base: rx.Field[str] = rx.field("")
    # Addresses that the page completes by appending the chosen revision's number.
    revision_partial_href: rx.Field[str] = rx.field("")
    base_partial_href: rx.Field[str] = rx.field("")
    tombstones: rx.Field[Link] = rx.field(default_factory=Link)
    newer: rx.Field[Link] = rx.field(default_factory=Link)
    changes: rx.Field[list[Change]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        say, collection_id = self._presenter(), self._path_id
        self.tab = tab if (tab := self._query.get("tab", "")) in _LIST_TABS else ""
        base = None if self.tab else self._number("base")
        revision = self._number("revision")
        # A socket that reconnects loads the same address again, which must not move to a newer revision.
        if revision is None and self.loaded == self._address and self.revision:
            revision = int(self.revision)
        with_tombstones = base is None and "tombstones" in self._query
        page = await self._call(
            owner.INSPECT_REVISION,
            collection_id=collection_id,
            revision=revision,
            include_tombstones=with_tombstones,
            **(self._paging() if base is None and not self.tab else {"limit": 1}),
        )
        revision = page.revision
        self.revision, self.base = str(revision), "" if base is None else str(base)
        history = await self._call(owner.LIST_REVISIONS, collection_id=collection_id, limit=1)
        self.heading = Heading(
            collection_id=page.collection_id,
            name=history.collection.display_name,
            scope=say.scope(history.collection.scope),
            description=history.collection.description or "",
            source=self._presenter(history.actors).person(page.source_actor_id),
            summary=say.t("collection.summary", count=page.active_items, tombstones=page.tombstones),
            published_at=page.published_at or "",
            published_by=say.t("collection.published_by", who=f"@{page.author}") if page.author else "",
            export_href=address(
                f"/admin/v0/spaces/{self.space_id}/collections/{page.collection_id}/export", {"revision": revision}
            ),
        )
        self._link_views(revision, base, with_tombstones, history.collection.oldest_revision)
        await self._refresh()
        if self.tab:
            self.changes = []
        elif base is None:
            keys = "column.path", "column.status", "collection.author", "column.size", "column.digest", "column.actions"
            columns = map(say.t, keys)
            rows = [_item_row(say, item) for item in page.items]
            self.changes = []
            self._show(page, columns, rows, say.t("collection.empty"), revision=revision)
        else:
            await self._compare(base, revision)

    def _link_views(self, revision: int, base: int | None, with_tombstones: bool, oldest: int) -> None:
        say, path = self._presenter(), self._path
        self.tabs = [
            Link(say.t("collection.items"), say.link(path, revision=revision), base is None and not self.tab),
            Link(
                say.t("collection.compare"),
                say.link(path, revision=revision, base=_base_for(revision, oldest)),
                base is not None,
            ),
            *(
                Link(say.t(key), say.link(path, tab=tab), tab == self.tab)
                for tab, key in _LIST_TABS.items()
                if tab != "sharing" or say.runs_space
            ),
        ]
        others = self._here(revision=None, item=None)
        self.revision_partial_href = f"{others}{'&' if '?' in others else '?'}revision="
        self.base_partial_href = f"{say.link(path, revision=revision)}&base="
        self.tombstones = Link(
            say.t("collection.hide_tombstones" if with_tombstones else "collection.show_tombstones"),
            self._here(revision=revision, tombstones=None if with_tombstones else 1),
        )

    async def _refresh(self) -> None:
        """A revision never changes. Only the choice of revisions does, and the notice of a newer one."""
        self.warning = ""
        if self.tab:
            self.newer = Link()
            return await (self._list_shares() if self.tab == "sharing" else self._list_revisions())
        history = await self._call(owner.LIST_REVISIONS, collection_id=self._path_id, limit=1)
        head, revision = history.collection.current_revision, int(self.revision)
        # Revisions are numbered without gaps: offer the newest, and those around the ones that are shown.
        around = [head, revision, int(self.base or revision)]
        reach = limits.DEFAULT_PAGE_SIZE
        numbers = {0, *(number for centre in around for number in range(max(centre - reach, 0), centre + reach))}
        self.revisions = [
            Option(str(number), self._t("collection.revision" if number else "collection.start", revision=number))
            for number in sorted(numbers, reverse=True)
            if number == 0 or history.collection.oldest_revision <= number <= head
        ]
        newest = self._here(revision=head, item=None)
        self.newer = Link(self._t("collection.newer", revision=head), newest) if head > revision else Link()

    async def _list_revisions(self) -> None:
        page = await self._call(owner.LIST_REVISIONS, collection_id=self._path_id, **self._paging())
        say = self._presenter(page.actors)
        columns = map(say.t, ("collection.number", "collection.author", "collection.changed", "column.time"))
        rows = [_revision_row(say, self._path, revision, page.collection.oldest_revision) for revision in page.items]
        self._show(page, columns, rows, say.t("collection.unpublished"))

    async def _list_shares(self) -> None:
        shared = await self._call(owner.GET_COLLECTION, collection_id=self._path_id)
        say = self._presenter(shared.actors)
        columns = map(say.t, ("column.shared_with", "column.rights", "column.actions"))
        self.warning = sharing.lacking_text(say, shared)
        self.table = Table(list(columns), sharing.share_rows(say, shared), say.t("sharing.none"), Pager())

    async def _compare(self, base: int, revision: int) -> None:
        page = await self._call(
            owner.INSPECT_COMPARISON,
            collection_id=self._path_id,
            from_revision=base,
            to_revision=revision,
            **self._paging(),
        )
        asked = self._query.get("item")
        self.changes = [
            await self._change(item, None if item.item_id == asked else _LINES_AT_FIRST * (place < _DIFFS_AT_FIRST))
            for place, item in enumerate(page.items)
        ]
        self._show(page, [], [], "", revision=revision, item=None)

    async def _change(self, difference: Difference, lines_at_most: int | None) -> Change:
        """`lines_at_most` is 0 for no diff, and None for all of it."""
        say, change = self._presenter(), difference.change
        before = None if change in ("added", "restored") else difference.before
        after = None if change == "deleted" else difference.after
        item, notes, lines = after or before, [], []
        assert item is not None
        if difference.after:
            notes.append(say.t("collection.changed_by", who=f"@{difference.after.author}"))
        if before and after and before.path != after.path:
            notes.append(say.t("collection.moved", path=before.path))
        if before and after and before.metadata != after.metadata:
            old, new = (as_json(side.metadata, indent=None) or "{}" for side in (before, after))
            notes.append(say.t("collection.metadata_changed", before=old, after=new))
        is_erased = any(side and side.erased_sha256 for side in (before, after))
        notes += [say.t("collection.erased")] if is_erased else []
        differs = not is_erased and not (before and after and before.sha256 == after.sha256)
        if differs and lines_at_most != 0:
            lines, caveat = await self._diff(before, after)
            notes += [say.t(caveat)] if caveat else []
        is_cut = differs and (lines_at_most == 0 or lines[:lines_at_most] != lines)
        whole = self._here(cursor=self._query.get("cursor"), revision=self.revision, item=item.item_id)
        more_href = whole if is_cut else ""
        badge = say.badge("change", change)
        return Change(item.item_id, item.path, badge, notes, lines[:lines_at_most], more_href, item.blob_id)

    async def _diff(self, before: MemoryItem | None, after: MemoryItem | None) -> tuple[list[DiffLine], str]:
        """The differing lines, and the key of a caveat if they don't tell the whole story."""
        sides: list[list[str]] = []
        for item in (before, after):
            if item and item.size_bytes > MAX_PREVIEW_BYTES:
                return [], "collection.too_long"
            blob = item and await self._call(owner.PREVIEW_BLOB, blob_id=item.blob_id, max_bytes=item.size_bytes)
            # Stray bytes all read alike, so a change among them would not show.
            if blob and (blob.text is None or STRAY_BYTE in blob.text):
                return [], "collection.not_text"
            sides.append((blob.text or "").splitlines() if blob else [])
        if max(map(len, sides)) > MAX_LINES:
            return [], "collection.too_long"
        lines = await asyncio.to_thread(lambda: list(islice(line_diff(*sides), _LINES_AT_MOST + 1)))
        if len(lines) > _LINES_AT_MOST:
            return lines[:-1], "collection.diff_cut"
        return lines, "collection.only_line_ends" if before and after and not lines else ""
