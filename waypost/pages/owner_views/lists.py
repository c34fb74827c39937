"""The lists of the whole Space's records."""

import reflex as rx

from waypost.components.forms import search_box
from waypost.components.frame import Draw, Topic, page, title_bar
from waypost.components.submissions import submission_dialog
from waypost.components.table import listing
from waypost.components.tokens import connect_button, find_button, token_dialogs
from waypost.components.wording import t
from waypost.state.owner_views.record_pages import ManagementList

_HAPPENED = Topic(t("nav.topic.happened"))
_WAITING = Topic(t("nav.topic.waiting"))
_ACCESS = Topic(t("nav.topic.access"))


def _list_page(name: str, topic: Topic, order: int, *, action: Draw = rx.fragment, dialogs: Draw = rx.fragment) -> None:
    title = t(f"nav.{name}")

    def header() -> rx.Component:
        return title_bar(title, action())

    @page(
        f"/management/{name}",
        title=title,
        state=ManagementList,
        under="/management",
        topic=topic,
        order=order,
        header=header,
    )
    def records() -> rx.Component:
        note = rx.el.small(t(f"records.note.{name}"), class_name="list-note")
        return rx.fragment(listing(note), dialogs())


_list_page("messages", _HAPPENED, 10, action=lambda: search_box(t("inbox.search"), ManagementList.search_text))
_list_page("activity", _HAPPENED, 12)
_list_page("receipts", _HAPPENED, 14)
_list_page("audit", _HAPPENED, 16)
_list_page("obligations", _WAITING, 30)
_list_page("wakes", _WAITING, 32)
_list_page("submissions", _WAITING, 34, dialogs=submission_dialog)
_list_page(
    "connections", _ACCESS, 60, action=lambda: rx.fragment(find_button(), connect_button()), dialogs=token_dialogs
)
_list_page("consumers", _ACCESS, 62)
