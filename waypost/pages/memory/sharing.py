"""The dialogs that share a Collection, and take that back."""

import reflex as rx

from waypost.components.dialog import confirmation, dialog, dialog_buttons
from waypost.components.forms import choice, field, form, group, hidden, options, select
from waypost.components.wording import t
from waypost.state.frame import Frame
from waypost.state.memory.sharing import Share, StopSharing


def sharing_dialogs() -> rx.Component:
    collection_id = hidden("collection_id", Frame.dialog_subject[0])
    share = form(
        Share.share,
        collection_id,
        field(t("sharing.with"), select(options(Share.candidates), name="actor_id"), t("sharing.with_hint")),
        group(
            t("column.rights"),
            choice("radio", "access", t("sharing.read"), "read", t("sharing.read_hint"), default_checked=True),
            choice("radio", "access", t("sharing.write"), "write", t("sharing.write_hint")),
        ),
        dialog_buttons(t("sharing.share")),
    )
    stop = confirmation(
        StopSharing.stop,
        t("sharing.stop"),
        collection_id,
        hidden("actor_id", Frame.dialog_subject[1]),
        rx.el.p(t("sharing.stop_consequence")),
    )
    return rx.fragment(
        dialog(Share, t("sharing.share_title"), share),
        dialog(StopSharing, t("sharing.stop_title", who=Frame.dialog_subject[2]), stop),
    )
