"""What a notification says: handles and a link, a subject only on request, and never a body."""

from collections import Counter
from typing import NamedTuple

from waypost.core.identity import actors
from waypost.locales import translate
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message
from waypost.store.tables.notifications import Channel

_MAX_LINES = 10


class Notification(NamedTuple):
    title: str
    body: str


def of_test(tx: Transaction, channel: Channel) -> Notification:
    return _notification(tx, channel, translate(channel.language, "notification.test"), [])


def of_urgent(tx: Transaction, channel: Channel, heads: list[Message]) -> Notification:
    handles = actors.handles(tx, (head.producer_id for head in heads))
    headlines = [_headline(channel, head, handles[head.producer_id]) for head in heads]
    lines = [_with_subject(channel, headline, head) for headline, head in zip(headlines, heads, strict=True)]
    if len(heads) == 1:
        return _notification(tx, channel, headlines[0], lines, f"/messages/{heads[0].message_id}")
    return _notification(tx, channel, translate(channel.language, "notification.urgent", count=len(heads)), lines)


def of_permission(tx: Transaction, channel: Channel, head: Message) -> Notification:
    handle = actors.handle_of(tx, head.producer_id)
    headline = translate(channel.language, "notification.permission", handle=handle)
    lines = [_with_subject(channel, headline, head)]
    return _notification(tx, channel, headline, lines, f"/messages/{head.message_id}")


def of_batch(tx: Transaction, channel: Channel, heads: list[Message], is_all: bool) -> Notification:
    handles = actors.handles(tx, (head.producer_id for head in heads))
    if channel.include_subject:
        lines = [_with_subject(channel, f"@{handles[head.producer_id]}", head) for head in heads]
    else:
        senders = Counter(handles[head.producer_id] for head in heads)
        lines = [f"@{handle} ({count})" for handle, count in senders.most_common()]
    count = len(heads) if is_all else f"{len(heads)}+"
    return _notification(tx, channel, translate(channel.language, "notification.batch", count=count), lines)


def _headline(channel: Channel, head: Message, handle: str) -> str:
    # The only urgent notice is of a missed deadline. A choice is a question, whatever its kind.
    reason = "overdue" if handle == actors.SYSTEM_HANDLE else "task" if head.kind == "task" else "question"
    return translate(channel.language, f"notification.{reason}", handle=handle)


def _with_subject(channel: Channel, line: str, head: Message) -> str:
    # On one line, so that a subject can't pose as another entry or as the link.
    subject = " ".join("".join(letter if letter.isprintable() else " " for letter in head.subject).split())
    return f"{line}: {subject[:120]}" if channel.include_subject and subject else line


def _notification(tx: Transaction, channel: Channel, title: str, lines: list[str], page: str = "/") -> Notification:
    if len(lines) > _MAX_LINES:
        lines = [*lines[:_MAX_LINES], translate(channel.language, "notification.more", count=len(lines) - _MAX_LINES)]
    link = f"{tx.settings.dashboard_origin}{page}?space={channel.space_id}"
    return Notification(f"Waypost: {title}", "\n".join([*lines, link]))
