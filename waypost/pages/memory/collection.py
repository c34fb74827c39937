"""One revision of a Collection, or a comparison of two."""

from typing import Any, cast

import reflex as rx

from waypost.components.controls import (
    DOWNLOAD,
    avatar,
    badge,
    button,
    callout,
    icon,
    link_button,
    pager,
    person_link,
    shown_if,
)
from waypost.components.dialog import opens
from waypost.components.files import preview_dialog
from waypost.components.forms import options, select
from waypost.components.frame import for_role, page, title_bar
from waypost.components.layout import padded, tabs
from waypost.components.renaming import rename_button, rename_dialog
from waypost.components.table import paged_table, scrolling
from waypost.components.wording import Text, t, when
from waypost.pages.identity.removing import remove_button, remove_dialog
from waypost.pages.memory.sharing import sharing_dialogs
from waypost.state.files.preview import Preview
from waypost.state.frame import Frame
from waypost.state.memory.collection import Change, CollectionPage, Heading
from waypost.state.memory.diffs import DiffLine
from waypost.state.memory.sharing import Share
from waypost.state.table import Table

_ROUTE = "/resources/[id]"
heading = cast(Heading, CollectionPage.heading)


def _header() -> rx.Component:
    is_shown = (Frame.route == _ROUTE) & (Frame.failure.title == "")
    download = link_button(t("collection.download"), heading.export_href, glyph="download", **DOWNLOAD)
    share = button(t("sharing.share"), glyph="share-2", look="primary", on_click=opens(Share, heading.collection_id))
    title = rx.cond(is_shown, heading.name, t("collection.title"))
    rename = rename_button("collection", heading.collection_id)
    remove = remove_button("collection", heading.collection_id)
    return title_bar(
        title, shown_if(is_shown, download, for_role("owner", rename, remove, share)), back_to="/resources"
    )


def _revision_select(label: Text, value: Any, partial_href: Any) -> rx.Component:
    return select(
        options(CollectionPage.revisions),
        value=value,
        aria_label=label,
        on_change=lambda number: rx.redirect(f"{partial_href}{number}"),
        class_name="filter chosen",
    )


def _line(line: DiffLine) -> rx.Component:
    text = rx.match(
        line.kind, ("added", rx.el.ins(line.text)), ("removed", rx.el.Del.create(line.text)), rx.el.span(line.text)
    )
    return rx.el.div(text, class_name=line.kind, data_before=line.before, data_after=line.after)


def _change(change: Change) -> rx.Component:
    preview = button(t("common.preview"), look="small quiet", on_click=opens(Preview, change.blob_id, change.path))
    more = link_button(t("collection.show_diff"), change.more_href, look="small quiet")
    return rx.el.section(
        rx.el.header(badge(change.badge), rx.el.h2(change.path), shown_if(change.more_href, more), preview),
        rx.foreach(change.notes, lambda note: rx.el.p(note)),
        shown_if(change.lines, rx.el.div(rx.foreach(change.lines, _line), class_name="diff")),
        class_name="change",
        key=change.item_id,
    )


@page(_ROUTE, title=t("collection.title"), state=CollectionPage, under="/resources", header=_header, role="member")
def collection() -> rx.Component:
    state = CollectionPage
    base = _revision_select(t("collection.compared_with"), state.base, state.base_partial_href)
    bar = rx.el.div(
        shown_if(state.base, base, icon("arrow-right")),
        _revision_select(t("collection.shown_revision"), state.revision, state.revision_partial_href),
        shown_if(state.base == "", link_button(state.tombstones.label, state.tombstones.href, look="quiet")),
        rx.el.span(class_name="grow"),
        rx.el.div(
            avatar(heading.source),
            person_link(heading.source),
            rx.el.span(heading.scope, class_name="tag"),
            rx.el.small(heading.summary),
            shown_if(heading.published_by, rx.el.small(heading.published_by)),
            shown_if(heading.published_at, rx.el.small(when(heading.published_at))),
            class_name="byline",
        ),
        class_name="filters",
    )
    newer = callout(state.newer.label, " ", rx.el.a(t("collection.go_newer"), href=state.newer.href), tone="accent")
    changes = rx.fragment(
        rx.cond(
            state.changes,
            rx.el.div(rx.foreach(state.changes, _change), class_name="padded flush"),
            rx.el.p(t("collection.no_changes"), class_name="nothing"),
        ),
        pager(cast(Table, state.table).pager),
    )
    return rx.fragment(
        tabs(t("collection.title"), state.tabs),
        scrolling(
            shown_if(heading.description, rx.el.p(heading.description, dir="auto", class_name="padded above-list")),
            shown_if(state.tab == "", bar),
            shown_if(state.warning, padded(callout(state.warning, glyph="circle-alert", tone="warning"))),
            rx.el.div(shown_if(state.newer.href, newer), role="status", class_name="padded flush"),
            rx.cond(state.base, changes, paged_table()),
        ),
        preview_dialog(),
        sharing_dialogs(),
        rename_dialog("collection"),
        remove_dialog("collection"),
    )
