"""The owner's notification addresses. An address passes through an event, and is never held in state."""

from dataclasses import dataclass
from typing import Any

import reflex as rx

from waypost.contract.errors import not_found
from waypost.contract.operations import integrations
from waypost.contract.owner.notifications import Channel
from waypost.state.actions import Form, submission
from waypost.state.display import Badge, Problem
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.roles import needs


@dataclass(frozen=True)
class ChannelRow:
    channel_id: str
    label: str
    summary: str
    outcome: Badge
    reason: str
    # Set while a failure holds notifications back.
    next_try_at: str
    last_try_at: str
    created_at: str


def _row(say: Presenter, channel: Channel) -> ChannelRow:
    summary = [say.t(f"notify.summary.{channel.batch}"), *[say.t("notify.with_subjects")] * channel.include_subject]
    if channel.failures:
        outcome = Badge(say.t("notify.failing", count=channel.failures), "danger")
    else:
        outcome = Badge(say.t("notify.accepted"), "good") if channel.last_try_at else Badge(say.t("notify.untried"))
    return ChannelRow(
        channel_id=channel.channel_id,
        label=channel.label,
        summary=" · ".join(summary),
        outcome=outcome,
        reason=say.t(f"notify.fault.{channel.fault}") if channel.fault else "",
        next_try_at=channel.held_until if channel.failures and channel.held_until > (channel.last_try_at or "") else "",
        last_try_at=channel.last_try_at or "",
        created_at=channel.created_at,
    )


@needs("member")
class Notifications(Frame):
    channels: rx.Field[list[ChannelRow]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        listed = await self._call(integrations.LIST_CHANNELS)
        self.channels = [_row(self._presenter(), channel) for channel in listed.channels]

    @submission
    async def send_test(self, form: Form) -> None:
        tried = await self._call(integrations.TEST_CHANNEL, request_id=form.request_id, channel_id=form["channel_id"])
        if tried.accepted:
            self.toast = self._t("notify.test_accepted")
        else:
            self.problem = Problem(self._t("notify.test_failed"), self._t(f"notify.fault.{tried.fault}"))


@needs("member")
class EditChannel(DialogState):
    """Its `dialog_subject` is the channel's id, or nothing for a new one."""

    channel_id: rx.Field[str] = rx.field("")
    label: rx.Field[str] = rx.field("")
    batch: rx.Field[str] = rx.field("hourly")
    include_subject: rx.Field[bool] = rx.field(False)

    async def _fetch(self) -> None:
        if not self.dialog_subject:
            return
        listed = await self._call(integrations.LIST_CHANNELS)
        channel = next((each for each in listed.channels if each.channel_id == self.dialog_subject[0]), None)
        if channel is None:
            raise not_found("notification address")
        self.channel_id, self.batch, self.include_subject = channel.channel_id, channel.batch, channel.include_subject
        self.label = channel.label

    @submission
    async def save(self, form: Form) -> None:
        options: dict[str, Any] = {
            "request_id": form.request_id,
            "label": form.optional("label"),
            "batch": form["batch"],
            "include_subject": bool(form["include_subject"]),
            "language": self.language,
        }
        if form["channel_id"]:
            await self._call(integrations.CHANGE_CHANNEL, channel_id=form["channel_id"], **options)
        else:
            await self._call(integrations.ADD_CHANNEL, url=form["url"], **options)
        await self._finish("common.saved")


@needs("member")
class RemoveChannel(DialogState):
    @submission
    async def remove(self, form: Form) -> None:
        await self._call(integrations.REMOVE_CHANNEL, request_id=form.request_id, channel_id=form["channel_id"])
        await self._finish("notify.removed")
