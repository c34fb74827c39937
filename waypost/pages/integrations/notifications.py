"""Where to be notified: a part of the admin's Settings, and of a person's account."""

from typing import get_args

import reflex as rx

from waypost.components.controls import badge, button, icon_button, shown_if
from waypost.components.dialog import confirmation, dialog, dialog_buttons, opens
from waypost.components.forms import choice, field, form, group, hidden, text_input
from waypost.components.frame import section
from waypost.components.layout import card
from waypost.components.wording import ago, t, when
from waypost.contract.owner.notifications import Batch
from waypost.state.frame import Frame
from waypost.state.integrations.notifications import ChannelRow, EditChannel, Notifications, RemoveChannel
from waypost.state.people.account import Account
from waypost.state.settings import Settings


def _channel(channel: ChannelRow) -> rx.Component:
    test = button(t("notify.test"), look="small", type="submit")
    next_try = rx.el.span(" ", t("notify.next_try"), " ", ago(channel.next_try_at))
    return rx.el.div(
        rx.el.div(
            rx.el.div(
                rx.el.strong(channel.label),
                badge(channel.outcome),
                shown_if(channel.last_try_at, rx.el.small(ago(channel.last_try_at))),
                class_name="byline",
            ),
            shown_if(channel.reason, rx.el.p(channel.reason, shown_if(channel.next_try_at, next_try))),
            rx.el.small(channel.summary, " · ", t("notify.added"), " ", when(channel.created_at)),
            flex="1 1 220px",
        ),
        rx.el.div(
            form(Notifications.send_test, hidden("channel_id", channel.channel_id), test, class_name=""),
            icon_button(t("notify.change"), "settings-2", on_click=opens(EditChannel, channel.channel_id)),
            icon_button(t("notify.remove"), "trash-2", on_click=opens(RemoveChannel, channel.channel_id)),
            class_name="actions",
        ),
        class_name="actions",
        key=channel.channel_id,
    )


def _dialogs() -> rx.Component:
    is_new = EditChannel.channel_id == ""
    address = text_input("url", required=True, spell_check=False, placeholder="ntfys://ntfy.sh/TOPIC")
    batches = (
        choice("radio", "batch", t(f"notify.batch.{name}"), name, default_checked=EditChannel.batch == name)
        for name in get_args(Batch)
    )
    edit = form(
        EditChannel.save,
        hidden("channel_id", EditChannel.channel_id),
        shown_if(is_new, field(t("notify.address"), address, t("notify.address_hint"))),
        field(t("column.name"), text_input("label", default_value=EditChannel.label), t("notify.label_hint")),
        group(t("notify.other_mail"), *batches, look="segments"),
        choice(
            "checkbox",
            "include_subject",
            t("notify.include_subject"),
            hint=t("notify.include_subject_hint"),
            default_checked=EditChannel.include_subject,
        ),
        dialog_buttons(t("common.save")),
    )
    remove = confirmation(
        RemoveChannel.remove,
        t("notify.remove"),
        hidden("channel_id", Frame.dialog_subject[0]),
        rx.el.p(t("notify.remove_consequence")),
    )
    return rx.fragment(
        dialog(EditChannel, rx.cond(is_new, t("notify.add"), t("notify.change")), edit),
        dialog(RemoveChannel, t("notify.remove"), remove),
    )


@section(Account, state=Notifications, order=100, role="member")
@section(Settings, state=Notifications, order=100, role="admin")
def notifications() -> rx.Component:
    add = button(t("notify.add"), glyph="plus", on_click=opens(EditChannel))
    channels = rx.cond(Notifications.channels, rx.foreach(Notifications.channels, _channel), rx.el.p(t("notify.none")))
    return rx.fragment(card(t("notify.title"), channels, note=t("notify.note"), aside=add), _dialogs())
