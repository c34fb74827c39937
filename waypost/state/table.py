"""A list as the table component draws it: rows of cells, filters above and a pager below."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import reflex as rx

from waypost.contract import limits
from waypost.contract.fields import Page
from waypost.contract.operations import owner
from waypost.state.display import Action, Badge, Link, Option, Pager, Person
from waypost.state.page import PageState
from waypost.state.presenter import address
from waypost.state.roles import needs


@dataclass(frozen=True)
class Cell:
    text: str = ""
    # A quieter second line.
    note: str = ""
    href: str = ""
    kind: Literal["text", "title", "prose", "folded", "code", "number", "badge", "person", "time", "ago", "actions"] = (
        "text"
    )
    # A badge's tone, or an avatar's classes.
    look: str = ""
    initial: str = ""
    actions: list[Action] = field(default_factory=list)


def title_cell(text: str, href: str = "", note: str = "") -> Cell:
    """The cell that names its row. It takes the spare width."""
    return Cell(text, note, href, "title")


def folded_cell(text: str, details: str) -> Cell:
    """A title that unfolds to a technical record."""
    return Cell(text, details, kind="folded") if details else title_cell(text)


def code_cell(text: str, note: str = "") -> Cell:
    return Cell(text, note, kind="code")


def number_cell(number: int, href: str = "", look: str = "") -> Cell:
    return Cell(f"{number:,}", href=href if number else "", kind="number", look=look if number else "zero")


def badge_cell(badge: Badge, note: str = "") -> Cell:
    return Cell(badge.label, note, kind="badge", look=badge.tone)


def person_cell(person: Person) -> Cell:
    return Cell(person.name, person.handle, person.href, "person", person.look, person.initial)


def time_cell(moment: str | None, otherwise: str = "", note: str = "") -> Cell:
    return Cell(moment, note, kind="time") if moment else Cell(note=otherwise)


def ago_cell(moment: str | None, otherwise: str = "") -> Cell:
    return Cell(moment, kind="ago") if moment else Cell(note=otherwise)


def actions_cell(*actions: Action) -> Cell:
    return Cell(kind="actions", actions=list(actions))


@dataclass(frozen=True)
class Row:
    key: str
    cells: list[Cell]


@dataclass(frozen=True)
class Table:
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    # Said in place of the rows when there are none.
    empty: str = ""
    pager: Pager = field(default_factory=Pager)


@dataclass(frozen=True)
class Filter:
    label: str
    value: str
    options: list[Option]
    # The address without this filter, and one that the page completes by appending the chosen value.
    cleared_href: str
    partial_href: str


@needs("member")
class TableState(PageState):
    """A page that shows one list, which `components.table.listing` draws. All such pages share these vars."""

    table: rx.Field[Table] = rx.field(default_factory=Table)
    filters: rx.Field[list[Filter]] = rx.field(default_factory=list)
    # Filters that arrive by link, each with the address that removes it.
    chips: rx.Field[list[Link]] = rx.field(default_factory=list)
    search_text: rx.Field[str] = rx.field("")

    def _show(
        self,
        page: Page[Any],
        columns: Iterable[str],
        rows: Iterable[Row],
        empty: str,
        *,
        filters: Sequence[Filter] = (),
        chips: Sequence[Link] = (),
        **kept: Any,
    ) -> None:
        """Show one page of the list. `kept` holds query parameters to keep in the links to its other pages."""
        self.filters, self.chips, self.search_text = list(filters), list(chips), self._query.get("q", "")
        is_narrowed = self.search_text or chips or any(choice.value for choice in filters)
        pager = self._pager(page, **kept)
        self.table = Table(list(columns), list(rows), self._t("table.no_match") if is_narrowed else empty, pager)

    def _filter(self, name: str, options: Iterable[Option]) -> Filter:
        value, options = self._query.get(name, ""), [Option("", self._t(f"filter.any_{name}")), *options]
        if all(option.value != value for option in options):
            options.append(Option(value, value))
        query = self._query | {"cursor": None, name: None}
        cleared = address(self._path, query)
        partial = f"{cleared}{'&' if '?' in cleared else '?'}{name}="
        return Filter(self._t(f"filter.{name}"), value, options, cleared, partial)

    async def _actor_filters(self, *names: str) -> list[Filter]:
        say, actors = self._presenter(), (await self._call(owner.DIRECTORY)).items

        def offered(name: str) -> Iterable[Option]:
            # Once chosen, a picker shows only its value, so that has to say which side it is.
            for option in map(say.actor_option, actors):
                yield (
                    Option(option.value, say.t(f"filter.chosen_{name}", who=option.label))
                    if name != "actor"
                    else option
                )

        return [self._filter(name, offered(name)) for name in names]

    @rx.event
    def switch_page_size(self) -> rx.event.EventSpec:
        is_usual = self._paging()["limit"] == limits.DEFAULT_PAGE_SIZE
        return rx.redirect(self._here(limit=limits.MAX_PAGE_SIZE if is_usual else None))
