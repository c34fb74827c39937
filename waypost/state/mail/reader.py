"""The open conversation, in the inbox's reading pane or on a message's own page."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import reflex as rx

from waypost.contract import limits
from waypost.contract.errors import WaypostError
from waypost.contract.operations import inbox, owner
from waypost.contract.owner.inbox import Beyond, ConversationPart
from waypost.contract.owner.inspection import MessageDetail, MessageRow
from waypost.state.display import Badge, Link, Person
from waypost.state.frame import Frame
from waypost.state.mail.mail_rows import notice_text, preview_of, standing, subject_of
from waypost.state.mail.markdown import as_html
from waypost.state.mail.reply import Reply
from waypost.state.mail.shown import Shown, shown
from waypost.state.presenter import Presenter
from waypost.state.roles import needs

# Few, because every unfolded message is read again whenever the Space changes.
_UNFOLDED_AT_MOST = 8


@dataclass(frozen=True)
class Entry:
    """One message of the conversation, folded to a line or not."""

    message_id: str
    href: str
    who: Person
    # Only where it is not the conversation's.
    subject: str
    preview: str
    time: str
    kind: Badge
    badges: list[Badge]
    has_files: bool
    is_new: bool


@dataclass(frozen=True)
class Body:
    text: str = ""
    # None until Markdown is asked for. Empty if the text can be shown only plain.
    html: str | None = None


@dataclass(frozen=True)
class Thread:
    thread_id: str = ""
    subject: str = ""
    views: list[str] = field(default_factory=list)
    # They lead to what lies beyond the entries.
    earlier: Link = field(default_factory=Link)
    later: Link = field(default_factory=Link)


def _entry(say: Presenter, row: MessageRow, href: str, thread_subject: str, is_new: bool) -> Entry:
    subject, badges = subject_of(say, row, row.subject), standing(say, row)
    # A task that failed is answered with the kind `result` too, so how it ended is said instead.
    has_kind = row.kind != "info" and not (row.outcome and badges)
    has_kind = has_kind and not any(each.permission_input for each in row.deliveries)
    return Entry(
        message_id=row.message_id,
        href=href,
        who=say.person(row.producer_id),
        subject="" if thread_subject in (subject, subject.removeprefix("Re: ")) else subject,
        preview=preview_of(say, row),
        time=row.committed_at,
        kind=say.badge("kind", row.kind) if has_kind else Badge(),
        badges=badges,
        has_files=row.attachment_count > 0,
        is_new=is_new,
    )


@needs("member")
class Reader(Frame):
    # The message that the address names, and that a reply answers.
    message_id: rx.Field[str] = rx.field("")
    details_href: rx.Field[str] = rx.field("")
    # The message at which the conversation was opened. The entries lie around it, and stay put while others unfold.
    start_id: rx.Field[str] = rx.field("")
    thread: rx.Field[Thread] = rx.field(default_factory=Thread)
    through: rx.Field[int] = rx.field(0)
    entries: rx.Field[list[Entry]] = rx.field(default_factory=list)
    unfolded: rx.Field[dict[str, Shown]] = rx.field(default_factory=dict)
    # A variable of its own, because Reflex sends a changed variable whole: a new receipt must not resend a long body.
    bodies: rx.Field[dict[str, Body]] = rx.field(default_factory=dict)

    # What was new when the conversation was opened. It keeps its dot until it is unfolded.
    _new_ids: list[str] = []

    def _clear(self) -> None:
        self.message_id, self.start_id, self.thread = "", "", Thread()
        self.entries, self.unfolded, self.bodies = [], {}, {}

    async def _open(self, message_id: str, href_of: Callable[[str], str], *, own_track: bool) -> MessageDetail:
        """Looking signs nothing: it only clears the private `new` mark."""
        is_within = any(entry.message_id == message_id for entry in self.entries)
        part = await self._call(inbox.GET_CONVERSATION, message_id=self.start_id if is_within else message_id)
        new_ids = [row.message_id for row in part.items if row.is_new]
        if is_within:
            others = [each for each in self.unfolded if each != message_id][1 - _UNFOLDED_AT_MOST :]
        else:
            self.start_id, self._new_ids = message_id, new_ids
            others = _new_ones_after(part, message_id)[: _UNFOLDED_AT_MOST - 1]
        # Mail that arrives while the conversation lies open stays new: nobody may be at the screen.
        if message_id != self.message_id:
            await self._mark_seen(new_ids)
        message = (await self._unfold([*others, message_id], own_track))[-1]
        self._new_ids = [each for each in self._new_ids if each not in self.unfolded]
        self._list(part, href_of)
        self.message_id, self.details_href = message_id, self._presenter().message_link(message_id)
        await (await self.get_state(Reply))._answer(message)
        return message

    async def _mark_seen(self, message_ids: list[str]) -> None:
        # Mail stays readable while the store takes no writes.
        with suppress(WaypostError):
            for start in range(0, len(message_ids), limits.MAX_PAGE_SIZE):
                await self._call(owner.MARK_SEEN, message_ids=message_ids[start : start + limits.MAX_PAGE_SIZE])

    async def _unfold(self, message_ids: list[str], own_track: bool) -> list[MessageDetail]:
        messages = [await self._call(owner.INSPECT_MESSAGE, message_id=each) for each in message_ids]
        unfolded, texts = {}, {}
        for message in messages:
            task = message
            if message.kind == "result" and message.in_reply_to:
                # Anyone may send a reply of this kind, and what it answers may have been pruned.
                with suppress(WaypostError):
                    task = await self._call(owner.INSPECT_MESSAGE, message_id=message.in_reply_to)
            say = self._presenter(message.actors | task.actors)
            unfolded[message.message_id] = shown(say, message, task, own_track=own_track)
            notice = notice_text(say, message.producer_id, message.metadata, "text")
            texts[message.message_id] = notice or message.body.text
        await self._set_bodies(texts)
        self.unfolded = unfolded
        return messages

    async def _set_bodies(self, texts: dict[str, str]) -> None:
        held, bodies = self.get_value("bodies"), {}
        for message_id, text in texts.items():
            body = held[message_id] if message_id in held and held[message_id].text == text else Body(text)
            if body.html is None and self.body_format == "markdown":
                body = Body(text, await asyncio.to_thread(as_html, text))
            bodies[message_id] = body
        self.bodies = bodies

    def _list(self, part: ConversationPart, href_of: Callable[[str], str]) -> None:
        say = self._presenter(part.actors)

        def link(side: str, beyond: Beyond | None) -> Link:
            return Link(say.t(f"reader.{side}", count=beyond.count), href_of(beyond.nearest_id)) if beyond else Link()

        def is_new(row: MessageRow) -> bool:
            return (row.is_new or row.message_id in self._new_ids) and row.message_id not in self.unfolded

        subject = subject_of(say, next(row for row in part.items if row.message_id == self.start_id), part.subject)
        earlier, later = link("earlier", part.earlier), link("later", part.later)
        self.thread, self.through = Thread(part.thread_id, subject, list(part.views), earlier, later), part.through
        self.entries = [_entry(say, row, href_of(row.message_id), subject, is_new(row)) for row in part.items]

    @rx.event
    async def switch_body_format(self) -> None:
        self.body_format = "plain" if self.body_format == "markdown" else "markdown"
        await self._set_bodies({message_id: body.text for message_id, body in self.bodies.items()})


def _new_ones_after(part: ConversationPart, message_id: str) -> list[str]:
    place = [row.message_id for row in part.items].index(message_id)
    return [row.message_id for row in part.items[place + 1 :] if row.is_new]
