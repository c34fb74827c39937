"""The lists of Collections and files."""

import reflex as rx

from waypost.components.controls import button, shown_if
from waypost.components.dialog import dialog, dialog_buttons, opens
from waypost.components.files import preview_dialog
from waypost.components.forms import field, form, option, options, search_box, select, text_input
from waypost.components.frame import for_role, page, sections, title_bar
from waypost.components.layout import tabs
from waypost.components.table import listing
from waypost.components.wording import t
from waypost.state.resources import NewCollection, Resources


def _header() -> rx.Component:
    create = button(t("collection.new"), glyph="plus", look="primary", on_click=opens(NewCollection))
    search = shown_if(Resources.search_label, search_box(Resources.search_label, Resources.search_text))
    return title_bar(t("nav.resources"), search, for_role("owner", create))


@page("/resources", title=t("nav.resources"), state=Resources, icon="library", order=30, header=_header, role="member")
def resources() -> rx.Component:
    source = select(
        option(t("common.choose"), ""), options(NewCollection.sources), name="source_actor_id", required=True
    )
    create = form(
        NewCollection.create,
        field(t("column.name"), text_input("display_name", required=True)),
        field(t("column.source"), source, t("collection.source_hint")),
        field(
            t("collection.scope"),
            text_input("scope"),
            t("collection.scope_hint"),
        ),
        dialog_buttons(t("common.create")),
    )
    return rx.fragment(
        tabs(t("nav.resources"), Resources.tabs),
        shown_if(Resources.has_list, listing()),
        sections(Resources),
        dialog(NewCollection, t("collection.new"), create),
        preview_dialog(),
    )
