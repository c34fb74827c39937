"""Files: attached to a message, being attached to a draft, or open for a look."""

from typing import Any

import reflex as rx

from waypost.components.controls import (
    DOWNLOAD,
    button,
    callout,
    code_block,
    facts,
    icon,
    icon_button,
    icon_link,
    link_button,
    shown_if,
)
from waypost.components.dialog import dialog, opens
from waypost.components.forms import hidden
from waypost.components.wording import t
from waypost.contract import limits
from waypost.state.files.preview import Preview
from waypost.state.mail.drafts import DraftFile, Drafts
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


def attached_files(draft: Any) -> rx.Component:
    def attached(file: DraftFile) -> rx.Component:
        chip = rx.el.span(
            hidden("blob_id", file.blob_id),
            icon("paperclip"),
            rx.el.bdi(file.filename),
            rx.el.small(file.size),
            icon_button(t("common.remove", name=file.filename), "x", on_click=Drafts.detach(file.blob_id)),
            class_name="chip",
        )
        return shown_if(file.draft == draft, chip)

    return rx.el.div(rx.foreach(Drafts.files, attached), class_name="chips")


def attach_button(upload_id: str, draft: Any, *, multiple: bool = True) -> rx.Component:
    """While a file is on its way, the form can't be sent without it, and this button gives up the upload."""
    dropped: Any = rx.upload_files(upload_id)
    attach = rx.upload.root(
        button(t("compose.attach"), glyph="paperclip", look="quiet"),
        id=upload_id,
        multiple=multiple,
        no_keyboard=True,
        max_size=limits.MAX_BLOB_BYTES,
        on_drop=[Drafts.note_upload(True), Drafts.attach(dropped, draft)],
        on_drop_rejected=Drafts.refuse_file(),
    )
    give_up = [rx.cancel_upload(upload_id), Drafts.note_upload(False)]
    return rx.cond(
        Drafts.is_uploading, button(t("compose.uploading"), glyph="x", look="quiet", on_click=give_up), attach
    )


def preview_dialog() -> rx.Component:
    return dialog(
        Preview,
        Preview.filename,
        rx.match(
            Preview.shown_as,
            ("image", rx.el.img(src=Preview.href, alt=Preview.filename, class_name="preview")),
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
