"""A conversation as one line of a list, and what its badges say."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from waypost.contract.mail import Message
from waypost.contract.obligations import DeliveryState
from waypost.contract.owner.inbox import Conversation
from waypost.contract.owner.inspection import Delivery, FeedRow, MessageRow, ObligationRow, ReceiptRow
from waypost.contract.owner.overview import BusyThread
from waypost.locales import catalogue
from waypost.state.display import Badge, Person
from waypost.state.presenter import Presenter

OPEN = ("open", "overdue")
STATES: tuple[DeliveryState, ...] = get_args(DeliveryState)
_NOTABLE = ("overdue", "stalled", "submitted", "failed", "declined", "cancelled", "blocked", "unclaimed")
_UNFULFILLED = ("failed", "declined", "cancelled")
UNREAD = STATES[: STATES.index("READ")]


@dataclass(frozen=True)
class MailRow:
    thread_id: str
    href: str
    who: Person
    # Said in place of the person's name, for mail that the viewer sent or only watches, or that several wrote.
    parties: str
    subject: str
    preview: str
    time: str
    message_count: int
    badges: list[Badge]
    due_at: str
    has_files: bool
    is_new: bool
    # The viewer received some of it and has signed no read receipt.
    is_unsigned: bool


def notice_text(say: Presenter, producer_id: str, metadata: dict[str, Any], part: str) -> str:
    """A notice's `subject` or `text` in the viewer's language. Only the system's own mail is a notice."""
    is_notice = producer_id != say.viewer_id and say.actors[producer_id].kind == "system"
    return _worded(say, metadata, part) if is_notice else ""


def _worded(say: Presenter, notice: dict[str, Any], part: str) -> str:
    key = f"notice.{notice.get('notice')}.{part}"
    if key not in catalogue():
        return ""
    facts = defaultdict(lambda: "?", notice)
    facts.update({name: say.term(name, str(facts[name])) for name in ("state", "status")})
    if notice["notice"] == "backup_failed" and "cause" in notice:
        facts["reason"] = say.t(f"backup_fault.{notice['cause']}", **notice)
    return catalogue()[key][say.language].format_map(facts)


def listed_subject(say: Presenter, row: FeedRow | ObligationRow | ReceiptRow | BusyThread) -> str:
    return _worded(say, row.notice or {}, "subject") or say.subject(row.subject)


def addressees(message: MessageRow | Message) -> list[str]:
    """The recipients as the sender named them, with a group as one."""
    return message.addressed_ids or message.recipient_ids


def own_delivery(say: Presenter, row: MessageRow) -> Delivery | None:
    return next((delivery for delivery in row.deliveries if delivery.recipient_id == say.viewer_id), None)


def progress(say: Presenter, deliveries: Sequence[Delivery | ObligationRow]) -> list[Badge]:
    """How far mail to others has got: its slowest recipient, and whether anything is late."""
    if not deliveries:
        return []
    statuses = {delivery.status for delivery in deliveries}
    notable = [say.badge("status", status) for status in _NOTABLE if status in statuses][:1]
    if notable and say.is_group(deliveries[0].recipient_id):
        # Nobody holds it, so nobody could have read it as its recipient.
        return notable
    read = sum(delivery.state not in UNREAD for delivery in deliveries)
    if 0 < read < len(deliveries):
        state = Badge(say.t("mail.read_by", read=read, total=len(deliveries)))
    else:
        slowest = min(deliveries, key=lambda delivery: STATES.index(delivery.state))
        state = say.delivery_badge(slowest.state, slowest.recipient_id)
    return [*notable, state]


def standing(say: Presenter, row: MessageRow) -> list[Badge]:
    """Its badges: what it needs of the viewer, or else the outcome of the request that it makes or answers."""
    own = own_delivery(say, row)
    if own and own.status in OPEN and own.permission_input:
        return [Badge(say.t("permission.badge"), "warning")]
    if own and own.status in OPEN:
        overdue = [say.badge("status", "overdue")] if own.status == "overdue" else []
        return [Badge(say.t(f"needs.{own.expect}"), "accent"), *overdue]
    if row.outcome in _UNFULFILLED:
        return [say.badge("status", row.outcome)]
    if own and row.outcome == "submitted":
        return [Badge(say.t("needs.acceptance"), "accent")]
    # Of a request to several, one's own part counts. Otherwise only what is true of them all can be said.
    statuses = {own.status} if own else {delivery.status for delivery in row.deliveries}
    told = (*_UNFULFILLED, "reopened", "moved", "answered_by_another", "blocked")
    return [say.badge("status", each) for each in told if statuses == {each}]


def subject_of(say: Presenter, row: MessageRow, subject: str) -> str:
    return notice_text(say, row.producer_id, row.metadata, "subject") or say.subject(subject)


def preview_of(say: Presenter, row: MessageRow) -> str:
    if row.found_in:
        return f"[{row.found_in.filename or row.found_in.blob_id}] {row.preview}"
    return notice_text(say, row.producer_id, row.metadata, "text") or say.with_own_mark(row.preview)


def _parties(say: Presenter, conversation: Conversation) -> str:
    latest = conversation.latest
    others = [each for each in conversation.producer_ids if each != say.viewer_id]
    if latest.producer_id == say.viewer_id:
        return say.t("mail.to", who=say.handles(addressees(latest)))
    if len(others) > 1:
        return say.handles(others)
    return "" if own_delivery(say, latest) else f"{say.handle(latest.producer_id)} → {say.handles(addressees(latest))}"


def conversation_row(say: Presenter, conversation: Conversation, href: str) -> MailRow:
    latest, owed = conversation.latest, conversation.owed
    badges = [*(standing(say, owed) if owed else []), *standing(say, latest)]
    if not own_delivery(say, latest):
        badges += progress(say, latest.deliveries)
    pressing = owed or latest
    deliveries = [own] if (own := own_delivery(say, pressing)) else pressing.deliveries
    return MailRow(
        thread_id=conversation.thread_id,
        href=href,
        who=say.person(addressees(latest)[0] if latest.producer_id == say.viewer_id else latest.producer_id),
        parties=_parties(say, conversation),
        subject=subject_of(say, latest, conversation.subject),
        preview=preview_of(say, latest),
        time=latest.committed_at,
        message_count=conversation.message_count,
        badges=list(dict.fromkeys(badges)),
        due_at=min((each.due_at for each in deliveries if each.due_at and each.status == "open"), default=""),
        has_files=latest.attachment_count > 0,
        is_new=conversation.is_new,
        is_unsigned=conversation.is_unsigned,
    )
