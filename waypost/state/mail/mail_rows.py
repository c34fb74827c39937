"""A message as one line of a list."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from waypost.contract.mail import Message
from waypost.contract.obligations import DeliveryState
from waypost.contract.owner.inspection import Delivery, MessageRow, ObligationRow, ThreadRow
from waypost.locales import catalogue
from waypost.state.display import Badge, Person
from waypost.state.presenter import Presenter

OPEN = ("open", "overdue")
STATES: tuple[DeliveryState, ...] = get_args(DeliveryState)
_NOTABLE = ("overdue", "stalled", "submitted", "failed", "declined", "cancelled", "blocked", "unclaimed")
UNREAD = STATES[: STATES.index("READ")]


@dataclass(frozen=True)
class MailRow:
    key: str
    message_id: str
    href: str
    who: Person
    # Said in place of the person's name, for mail that the owner sent or only watches.
    parties: str
    subject: str
    preview: str
    time: str
    badges: list[Badge] = field(default_factory=list)
    due_at: str = ""
    has_files: bool = False
    is_new: bool = False
    # The owner received it and has signed no read receipt.
    is_unread: bool = False


def notice_text(say: Presenter, producer_id: str, metadata: dict[str, Any], part: str) -> str:
    """A notice's `subject` or `text` in the viewer's language. Only the system's own mail is a notice."""
    key = f"notice.{metadata.get('notice')}.{part}"
    if key not in catalogue() or producer_id == say.viewer_id or say.actors[producer_id].kind != "system":
        return ""
    facts = defaultdict(lambda: "?", metadata)
    facts.update({name: say.term(name, str(facts[name])) for name in ("state", "status")})
    return catalogue()[key][say.language].format_map(facts)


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


def _needs(say: Presenter, delivery: Delivery) -> list[Badge]:
    if delivery.status not in OPEN:
        return []
    overdue = [say.badge("status", "overdue")] if delivery.status == "overdue" else []
    return [Badge(say.t(f"needs.{delivery.expect}"), "accent"), *overdue]


def message_row(say: Presenter, row: MessageRow, href: str) -> MailRow:
    own, is_sent = own_delivery(say, row), row.producer_id == say.viewer_id
    if own and not is_sent:
        parties = ""
    elif is_sent:
        parties = say.t("mail.to", who=say.handles(addressees(row)))
    else:
        parties = f"{say.handle(row.producer_id)} → {say.handles(addressees(row))}"
    return MailRow(
        key=row.message_id,
        message_id=row.message_id,
        href=href,
        who=say.person(addressees(row)[0] if is_sent else row.producer_id),
        parties=parties,
        subject=notice_text(say, row.producer_id, row.metadata, "subject") or say.subject(row.subject),
        preview=notice_text(say, row.producer_id, row.metadata, "text") or row.preview,
        time=row.committed_at,
        badges=_needs(say, own) if own else progress(say, row.deliveries),
        due_at=(own.due_at or "") if own and own.status == "open" else "",
        has_files=row.attachment_count > 0,
        is_new=row.is_new,
        is_unread=own is not None and own.state in UNREAD,
    )


def waiting_row(say: Presenter, row: ObligationRow, href: str) -> MailRow:
    return MailRow(
        key=row.obligation_id,
        message_id=row.message_id,
        href=href,
        who=say.person(row.recipient_id),
        parties="",
        subject=say.subject(row.subject),
        preview=say.t(f"expect.{row.expect}"),
        time=row.committed_at,
        badges=progress(say, [row]),
        due_at=row.due_at or "",
    )


def thread_row(say: Presenter, row: ThreadRow, href: str) -> MailRow:
    latest = row.latest
    return MailRow(
        key=row.thread_id,
        message_id=latest.message_id,
        href=href,
        who=say.person(latest.producer_id),
        parties=say.handles([member for member in row.member_ids if member != say.viewer_id]),
        subject=say.subject(row.subject),
        preview=latest.preview,
        time=latest.committed_at,
        badges=[Badge(say.t("mail.messages", count=row.message_count)), *progress(say, latest.deliveries)],
    )


def acceptance_row(say: Presenter, row: ObligationRow, result_id: str, href: str) -> MailRow:
    """A result that waits for the owner to accept it."""
    return replace(
        waiting_row(say, row, href),
        message_id=result_id,
        preview=(row.result and row.result.filename) or "",
        time=row.ended_at or row.committed_at,
        badges=[Badge(say.t("needs.acceptance"), "accent")],
        due_at="",
    )
