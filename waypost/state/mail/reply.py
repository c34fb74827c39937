"""Answering the open message, with words or with one of its options."""

from dataclasses import dataclass, field
from typing import Any

import reflex as rx

from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent, owner
from waypost.contract.owner.inspection import MessageDetail
from waypost.state.actions import Form
from waypost.state.frame import Frame
from waypost.state.mail.drafts import Blank, DraftKind, committed, recorded_tries, words
from waypost.state.mail.mail_rows import OPEN, UNREAD, addressees
from waypost.state.mail.recipients import Recipient, recipient
from waypost.state.presenter import Presenter
from waypost.state.roles import needs


@dataclass(frozen=True)
class Answered:
    message_id: str = ""
    thread_id: str = ""
    href: str = ""
    options: list[str] = field(default_factory=list)
    can_choose: bool = False
    owes_choice: bool = False
    is_received: bool = False
    is_unread: bool = False
    # Whom a reply goes to, unless the viewer changes that.
    start_ids: list[str] = field(default_factory=list)
    # Whom a reply to all goes to.
    everyone_ids: list[str] = field(default_factory=list)
    # Who is in the thread already. Anyone else is invited into it by the reply.
    insider_ids: list[str] = field(default_factory=list)


def own_obligation(say: Presenter, message: MessageDetail) -> Obligation | None:
    return next((owed for owed in message.obligations if owed.recipient_id == say.viewer_id), None)


def _start_ids(say: Presenter, message: MessageDetail, everyone_ids: list[str]) -> list[str]:
    if (own := own_obligation(say, message)) and message.producer_id != say.viewer_id:
        return [own.asker_id if own.status in OPEN else message.producer_id]
    holders = [each.recipient_id for each in message.obligations if each.group and not say.is_group(each.recipient_id)]
    if holders:
        return [message.producer_id, *holders]
    # Someone who steps into others' conversation speaks to all of them.
    return addressees(message) if message.producer_id == say.viewer_id else [message.producer_id, *everyone_ids]


@needs("member")
class Reply(Frame):
    answered: rx.Field[Answered] = rx.field(default_factory=Answered)
    book: rx.Field[dict[str, Recipient]] = rx.field(default_factory=dict)

    async def _answer(self, message: MessageDetail) -> None:
        """The reader calls this for the message that it opens."""
        say = self._presenter(message.actors)
        own = own_obligation(say, message)
        owed = {own.asker_id: own.expect} if own and own.status in OPEN else {}
        self.book = book = {
            each.actor_id: recipient(say, each, awaits=owed.get(each.actor_id, ""))
            for each in await self._address_book()
        }

        def reachable(actor_ids: list[str]) -> list[str]:
            return [each for each in dict.fromkeys(actor_ids) if each in book and book[each].offered_as]

        in_groups = await self._members_of([each for each in reachable(message.member_ids) if book[each].is_group])
        members = [each for each in [*addressees(message), *message.member_ids] if each not in in_groups]
        start_ids = reachable(_start_ids(say, message, members))
        options = message.body.options or []
        may_choose = own is not None and (own.status in OPEN or own.expect in ("nothing", "read"))
        self.answered = Answered(
            message_id=message.message_id,
            thread_id=message.thread_id,
            href=say.link("/", m=message.message_id),
            options=options,
            can_choose=may_choose and bool(options) and not await self._has_chosen(message.message_id),
            owes_choice="choice" in owed.values(),
            is_received=own is not None,
            is_unread=own is not None and own.state in UNREAD,
            start_ids=start_ids,
            everyone_ids=reachable([*start_ids, *members]),
            insider_ids=sorted({*start_ids, *members, *in_groups, self._owner_id}),
        )

    async def _members_of(self, group_ids: list[str]) -> set[str]:
        groups = (await self._call(owner.LIST_GROUPS)).items if group_ids else []
        return {member_id for group in groups if group.group_id in group_ids for member_id in group.member_ids}

    async def _has_chosen(self, message_id: str) -> bool:
        return committed(await recorded_tries(self, CHOICE, _choice_id(message_id))) is not None


def _in_reply(form: Form, text: str) -> dict[str, Any]:
    return {
        "in_reply_to": form["message_id"],
        "recipient_ids": form.all("recipient"),
        "body": {"text": text},
        "ack": form.optional("ack"),
    }


def _reply(form: Form) -> dict[str, Any]:
    if not (words(form, "text") or form.all("blob_id")):
        raise Blank("draft.needs_words")
    extras = {"attachment_ids": form.all("blob_id") or None, "invite": form.all("invite") or None}
    return _in_reply(form, form["text"]) | extras


def _replied(form: Form) -> str:
    owed_options = [option.strip() for option in form.all("owed_option")]
    return "reader.choice_open" if owed_options and form["text"].strip() not in owed_options else "compose.stored"


def _choice(form: Form) -> dict[str, Any]:
    return _in_reply(form, form["option"]) | {"note": form.optional("note")}


def _choice_id(message_id: str) -> str:
    """One request id for each message, so that only one of its options can ever be sent."""
    return f"choice:{message_id}"


REPLY = DraftKind("reply", agent.SEND, _reply, done=_replied)
CHOICE = DraftKind("choice", agent.SEND, _choice, fixed_id=lambda form: _choice_id(form["message_id"]))
