"""Answering the open message, with words or with one of its options."""

from dataclasses import dataclass, field

import reflex as rx

from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent
from waypost.contract.owner.inspection import MessageDetail
from waypost.state.actions import Form, submission
from waypost.state.frame import Frame
from waypost.state.mail.compose import Recipient, recipient
from waypost.state.mail.drafts import Drafts
from waypost.state.mail.mail_rows import OPEN, UNREAD, addressees
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class Answered:
    message_id: str = ""
    options: list[str] = field(default_factory=list)
    can_choose: bool = False
    owes_choice: bool = False
    is_received: bool = False
    is_unread: bool = False


def own_obligation(say: Presenter, message: MessageDetail) -> Obligation | None:
    return next((owed for owed in message.obligations if owed.recipient_id == say.viewer_id), None)


def _reply_targets(say: Presenter, message: MessageDetail) -> list[str]:
    """Whoever waits for the owner's answer, or sent the owner this; otherwise everyone else who took part."""
    if (own := own_obligation(say, message)) and message.producer_id != say.viewer_id:
        return [own.asker_id if own.status in OPEN else message.producer_id]
    holders = [each.recipient_id for each in message.obligations if each.group and not say.is_group(each.recipient_id)]
    parties = dict.fromkeys([message.producer_id, *(holders or addressees(message))])
    return [party for party in parties if party != say.viewer_id]


class Reply(Frame):
    answered: rx.Field[Answered] = rx.field(default_factory=Answered)
    reply_to: rx.Field[list[Recipient]] = rx.field(default_factory=list)
    # Those whom a reply to all would reach besides.
    reply_also: rx.Field[str] = rx.field("")
    draft: rx.Field[str] = rx.field("")
    # The reply box's key. Changing it empties the box, in the same update that gives the form a new id.
    replies_sent: rx.Field[int] = rx.field(0)

    async def _answer(self, message: MessageDetail) -> None:
        """The reader calls this for the message that it opens."""
        say = self._presenter(message.actors)
        own, targets = own_obligation(say, message), _reply_targets(say, message)
        # A disabled asker can still be answered.
        waiting_id = own.asker_id if own and own.status in OPEN else None
        book = {
            each.actor_id: each
            for each in await self._address_book()
            if not each.disabled or each.actor_id == waiting_id
        }
        choosing_for = waiting_id if own and own.expect == "choice" else None
        self.reply_to = [
            recipient(say, book[each], awaits_choice=each == choosing_for) for each in targets if each in book
        ]
        others = [each for each in message.member_ids if each in book and each not in (*targets, say.viewer_id)]
        self.reply_also = say.handles(others)
        self.answered = Answered(
            message_id=message.message_id,
            options=message.body.options or [],
            can_choose=own is not None and (own.status in OPEN or own.expect in ("nothing", "read")),
            owes_choice=choosing_for is not None,
            is_received=own is not None,
            is_unread=own is not None and own.state in UNREAD,
        )
        self.draft = (await self.get_state(Drafts))._texts().get(message.message_id, "")

    async def _send_reply(self, form: Form, text: str) -> None:
        sent = await self._call(
            agent.SEND,
            request_id=form.request_id,
            in_reply_to=form["message_id"],
            recipient_ids=form.all("recipient"),
            body={"text": text},
            attachment_ids=form.all("blob_id") or None,
            ack=form.optional("ack"),
            reply_all=bool(form["reply_all"]),
            note=form.optional("note"),
        )
        options = [option.strip() for option in self.answered.options]
        if self.answered.owes_choice and text.strip() not in options:
            self.toast = self._t("reader.choice_open")
        elif sent.not_reached:
            who = self._t("common.comma").join(f"@{handle}" for handle in sent.not_reached)
            self.toast = self._t("reader.not_reached", who=who)
        else:
            self.toast = self._t("compose.stored")

    @submission
    async def reply(self, form: Form) -> None:
        await self._send_reply(form, form["text"])
        (await self.get_state(Drafts))._discard(form["message_id"])
        self.replies_sent += 1

    @submission
    async def choose(self, form: Form) -> None:
        await self._send_reply(form, form["option"])
