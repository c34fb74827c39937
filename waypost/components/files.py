"""Files: attached to a message, or open for a look."""

import reflex as rx

from waypost.components.controls import (
    DOWNLOAD,
    callout,
    code_block,
    facts,
    icon,
    icon_link,
    link_button,
    shown_if,
)
from waypost.components.dialog import dialog, opens
from waypost.components.wording import t
from waypost.state.files.preview import Preview
from waypost.state.obligations.task_facts import BoundFile


def file_card(file: BoundFile) -> rx.Component:
    return rx.el.div(
        rx.el.button(
            icon("file-text"),
            rx.el.bdi(file.filename),
            rx.el.small(file.size),
            type="button",
            title=t("common.preview"),
            on_click=opens(Preview, file.blob_id),
        ),
        icon_link(t("common.download_file", name=file.filename), "download", file.href, **DOWNLOAD),
        class_name="file",
    )


def _zoomable_picture() -> rx.Component:
    """A click ticks the box, and the styles then show the picture at its full size."""
    zoom = rx.el.input(type="checkbox", aria_label=t("preview.zoom"))
    return rx.el.label(zoom, rx.el.img(src=Preview.href, alt=Preview.filename), class_name="zoom")


def preview_dialog() -> rx.Component:
    return dialog(
        Preview,
        Preview.filename,
        rx.match(
            Preview.shown_as,
            ("image", _zoomable_picture()),
            ("text", code_block(Preview.text)),
            callout(t("preview.none")),
        ),
        shown_if(Preview.is_truncated, callout(t("preview.truncated"))),
        facts(Preview.facts),
        rx.el.div(
            link_button(t("common.download"), Preview.href, glyph="download", **DOWNLOAD), class_name="dialog-buttons"
        ),
        wide=True,
    )
