"""A draft's files, and the upload that it waits for."""

from typing import Any

import reflex as rx

from waypost.components.controls import button, callout, icon, icon_button, shown_if
from waypost.components.drafts.expressions import NOTHING, call, function, handler, member, merged
from waypost.components.drafts.store import Draft, rewrite
from waypost.components.forms import hidden
from waypost.components.wording import Moment, t
from waypost.contract import limits
from waypost.reflex_internals import DROPPED_FILES, upload_under_way
from waypost.state.files.uploads import DraftFile, Uploads

_WATCH_MILLISECONDS = 500


def files_of(draft: Draft) -> Any:
    return draft.part("files", []).to(list[DraftFile])


def _upload_watch(draft: Draft) -> rx.Component:
    """Notices that an upload has ended with no answer, as when the line is cut or the page reloaded."""

    def checked(stored: Any) -> Any:
        is_lost = member(stored, "upload", "is_under_way").bool() & upload_under_way(draft.name).is_none()
        return rx.cond(is_lost, merged(stored, {"upload": merged(stored["upload"], {"is_under_way": False})}), stored)

    watch = Moment.create(interval=_WATCH_MILLISECONDS, on_change=handler(lambda _: rewrite(draft.name, checked)))
    return shown_if(draft.is_uploading, rx.el.span(watch, hidden=True))


def attached_files(draft: Draft) -> rx.Component:
    def chip(file: DraftFile) -> rx.Component:
        others = files_of(draft).filter(lambda other: other.blob_id != file.blob_id)
        remove = handler(lambda _: draft.edit(files=others))
        return rx.el.span(
            hidden("blob_id", file.blob_id),
            icon("paperclip"),
            rx.el.bdi(file.filename),
            rx.el.small(file.size),
            icon_button(t("common.remove", name=file.filename), "x", on_click=remove),
            class_name="chip",
        )

    names = member(draft.part("upload", {}), "names").to(list[str])
    lost = callout(
        rx.el.span(t("draft.not_attached", names=names.join(", ")), class_name="grow"),
        icon_button(t("common.close"), "x", on_click=handler(lambda _: draft.edit(upload=NOTHING))),
        glyph="circle-alert",
        tone="danger",
        role="alert",
    )
    return rx.fragment(
        rx.el.div(rx.foreach(files_of(draft), chip), class_name="chips"),
        shown_if(names & ~draft.is_uploading, rx.el.div(lost, class_name="draft-progress")),
        _upload_watch(draft),
    )


def attach_button(draft: Draft, *, multiple: bool = True) -> rx.Component:
    """While a file is on its way, the form can't be sent without it, and this button gives up the upload."""
    dropped = DROPPED_FILES.to(list[dict[str, Any]])
    # The draft and the server each work this out from the files, so that the draft knows which answer is for it.
    batch = dropped.map(lambda file: [file["name"], file["size"], file["lastModified"]]).to_string()
    awaited = {"id": batch, "names": dropped.pluck("name"), "is_under_way": True}
    files: Any = rx.upload_files(draft.name)
    attach = rx.upload.root(
        button(t("compose.attach"), glyph="paperclip", look="quiet"),
        multiple=multiple,
        no_keyboard=True,
        max_size=limits.MAX_BLOB_BYTES,
        on_drop=[
            rx.call_function(function(lambda: rx.cond(dropped, draft.edit(upload=awaited), NOTHING))),
            Uploads.attach(files, draft.name, batch),
        ],
        on_drop_rejected=Uploads.refuse_file(),
    )
    give_up = handler(lambda _: [call(upload_under_way(draft.name), "abort"), draft.edit(upload=NOTHING)])
    return rx.cond(
        draft.is_uploading, button(t("compose.uploading"), glyph="x", look="quiet", on_click=give_up), attach
    )
