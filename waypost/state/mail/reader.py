"""The open message, in the inbox's reading pane or on its own page."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

import reflex as rx

from waypost.contract.errors import WaypostError
from waypost.contract.obligations import Obligation
from waypost.contract.operations import agent, owner
from waypost.contract.owner.inspection import MessageDetail, MessageRow
from waypost.state.actions import Form, submission
from waypost.state.display import Action, Badge, Fact, Person
from waypost.state.frame import Frame
from waypost.state.mail.mail_rows import OPEN, UNREAD, MailRow, addressees, message_row, notice_text
from waypost.state.mail.reply import Reply, own_obligation
from waypost.state.obligations.revising import revisions
from waypost.state.obligations.task_facts import BoundFile, Needed, bound_file, needed_tasks
from waypost.state.obligations.tracks import Track, track
from waypost.state.presenter import Presenter

_THREAD_ROWS = 30


@dataclass(frozen=True)
class Owed:
    """What the owner owes the sender."""

    obligation_id: str = ""
    expect: str = ""
    text: str = ""
    due_at: str = ""
    is_overdue: bool = False


@dataclass(frozen=True)
class Acceptance:
    """A result that the owner has yet to accept."""

    text: str
    actions: list[Action]


@dataclass(frozen=True)
class Shown:
    message_id: str = ""
    thread_id: str = ""
    href: str = ""
    subject: str = ""
    kind: Badge = field(default_factory=Badge)
    sender: Person = field(default_factory=Person)
    recipients: str = ""
    time: str = ""
    # What was chosen in answer to this message, or the note that came with this choice.
    choices: list[Fact] = field(default_factory=list)
    needed: list[Needed] = field(default_factory=list)
    is_blocked: bool = False
    forwarded_href: str = ""
    files: list[BoundFile] = field(default_factory=list)
    source_url: str = ""
    # For a notice: the message that it is about.
    about_href: str = ""
    is_erased: bool = False
    is_unread: bool = False
    owed: Owed = field(default_factory=Owed)
    # What the owner has signed or ended, once there is something.
    outcome: str = ""


def _web_address(url: str | None) -> str:
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return ""
    return parts.geturl() if parts.scheme in ("http", "https") and parts.netloc else ""


def _owed(say: Presenter, own: Obligation | None) -> Owed:
    if own is None or own.status not in OPEN:
        return Owed()
    text = say.t(f"owed.{own.expect}", who=say.handle(own.asker_id))
    return Owed(own.obligation_id, own.expect, text, own.due_at or "", own.status == "overdue")


def _outcome(say: Presenter, own: Obligation | None) -> str:
    if own and own.expect != "nothing" and own.status not in OPEN:
        return say.t(f"status.{own.status}")
    return say.t("reader.receipt_sent") if own and own.state not in UNREAD else ""


def _choices(say: Presenter, message: MessageDetail) -> list[Fact]:
    made = [
        Fact(say.t("reader.chose", who=say.handle(each.recipient_id), option=each.option), each.note or "")
        for each in message.obligations
        if each.option
    ]
    return [*made, Fact(say.t("reader.note"), message.note)] if message.note else made


def _shown(say: Presenter, message: MessageDetail) -> Shown:
    own = own_obligation(say, message)
    notice = notice_text(say, message.producer_id, message.metadata, "subject")
    about = message.metadata.get("message_id") if notice else None
    return Shown(
        message_id=message.message_id,
        thread_id=message.thread_id,
        href=say.message_link(message.message_id),
        subject=notice or say.subject(message.subject),
        kind=Badge() if message.kind == "info" else say.badge("kind", message.kind),
        sender=say.person(message.producer_id),
        recipients=say.t("mail.to", who=say.handles(addressees(message), at_most=8)),
        time=message.committed_at,
        choices=_choices(say, message),
        needed=needed_tasks(say, message.needed),
        is_blocked=any(each.status == "blocked" for each in message.obligations),
        forwarded_href=say.message_link(message.forward_id) if message.forward_id else "",
        files=[bound_file(say, file) for file in message.attachments],
        source_url=_web_address(message.source and message.source.url),
        about_href=say.message_link(about) if about else "",
        is_erased=message.erased_at is not None,
        is_unread=own is not None and own.state in UNREAD,
        owed=_owed(say, own),
        outcome=_outcome(say, own),
    )


class Reader(Frame):
    message: rx.Field[Shown] = rx.field(default_factory=Shown)
    # A variable of its own, because Reflex sends a changed variable whole: a new receipt must not resend a long body.
    body: rx.Field[str] = rx.field("")
    tracks: rx.Field[list[Track]] = rx.field(default_factory=list)
    earlier: rx.Field[list[MailRow]] = rx.field(default_factory=list)
    later: rx.Field[list[MailRow]] = rx.field(default_factory=list)
    whole_thread_href: rx.Field[str] = rx.field("")
    acceptances: rx.Field[list[Acceptance]] = rx.field(default_factory=list)

    def _clear(self) -> None:
        self.message, self.body, self.tracks, self.earlier, self.later = Shown(), "", [], [], []

    async def _open(self, message_id: str, href_of: Callable[[str], str], *, own_track: bool) -> MessageDetail:
        """Looking signs nothing: it only clears the private `new` mark."""
        message = await self._call(owner.INSPECT_MESSAGE, message_id=message_id)
        if message.is_new:
            # Mail stays readable while the store takes no writes.
            with suppress(WaypostError):
                await self._call(owner.MARK_SEEN, message_ids=[message_id])
        say = self._presenter(message.actors)
        self.message = _shown(say, message)
        self.body = notice_text(say, message.producer_id, message.metadata, "text") or message.body.text
        self.tracks = [
            track(say, obligation)
            for obligation in message.obligations
            if own_track or obligation.recipient_id != self._viewer_id
        ]
        await (await self.get_state(Reply))._answer(message)
        await self._offer_acceptance(message)
        await self._read_thread(message, href_of)
        return message

    async def _offer_acceptance(self, message: MessageDetail) -> None:
        """It is offered on the task, and on the message that brought the result."""
        task = message
        if message.kind == "result" and message.in_reply_to:
            task = await self._call(owner.INSPECT_MESSAGE, message_id=message.in_reply_to)
        say = self._presenter(task.actors)
        self.acceptances = [
            Acceptance(say.t("owed.acceptance", who=say.handle(each.recipient_id)), revisions(say, each))
            for each in task.obligations
            if each.status == "submitted"
            and each.asker_id == say.viewer_id
            and message.message_id in (each.message_id, each.closed_by_message_id)
        ]

    async def _read_thread(self, message: MessageDetail, href_of: Callable[[str], str]) -> None:
        page = await self._call(owner.INSPECT, kind="messages", thread_id=message.thread_id, limit=_THREAD_ROWS)
        say = self._presenter(page.actors)
        thread = [row for row in reversed(page.items) if isinstance(row, MessageRow)]
        rows = [
            replace(message_row(say, row, href_of(row.message_id)), who=say.person(row.producer_id)) for row in thread
        ]
        place = next((place for place, row in enumerate(rows) if row.message_id == message.message_id), -1)
        self.earlier, self.later = rows[: max(place, 0)], rows[place + 1 :]
        self.whole_thread_href = say.link("/management/messages", thread=message.thread_id) if page.has_more else ""

    @submission
    async def mark_read(self, form: Form) -> None:
        message_ids = form.all("message_id")
        await self._call(
            agent.ACK,
            request_id=form.request_id,
            items=[{"message_id": message_id, "stage": "read"} for message_id in message_ids],
        )
        await self._call(owner.MARK_SEEN, message_ids=message_ids)
        self.toast = self._t("reader.marked_read", count=len(message_ids))
