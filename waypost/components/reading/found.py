"""The notes and files that a search finds, under the mail that it finds."""

import reflex as rx

from waypost.components.controls import shown_if
from waypost.components.dialog import opens
from waypost.state.files.found import Found, Hit
from waypost.state.files.preview import Preview


def _hit(hit: Hit) -> rx.Component:
    return rx.el.button(
        rx.el.span(hit.name, class_name="row-subject", dir="auto"),
        rx.el.span(hit.passage, class_name="preview-text", dir="auto"),
        type="button",
        on_click=opens(Preview, hit.blob_id, hit.name),
    )


def found_group(found: Found) -> rx.Component:
    more = shown_if(found.more.href, rx.el.a(found.more.label, href=found.more.href))
    return rx.el.div(
        rx.el.div(rx.el.h2(found.title), more),
        rx.foreach(found.hits, _hit),
        class_name="found",
        role="group",
        aria_label=found.title,
    )
