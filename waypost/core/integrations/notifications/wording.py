"""What a notification says: handles and a link, a subject only on request, and never a body."""

from collections import Counter
from typing import NamedTuple

from waypost.core.identity import actors
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message
from waypost.store.tables.notifications import Channel

_MAX_LINES = 10
_WORDS = {
    "en": {
        "question": "Question from @{handle}",
        "task": "Task from @{handle}",
        "overdue": "Overdue notice from @{handle}",
        "urgent": "{count} messages need you",
        "one": "1 new message",
        "batch": "{count} new messages",
        "more": "and {count} more",
        "test": "Test notification",
    },
    "zh": {
        "question": "@{handle} 向你提问",
        "task": "@{handle} 交给你一项任务",
        "overdue": "@{handle} 发来逾期通知",
        "urgent": "{count} 封信需要你处理",
        "one": "1 封新信",
        "batch": "{count} 封新信",
        "more": "还有 {count} 项",
        "test": "测试通知",
    },
}


class Notification(NamedTuple):
    title: str
    body: str


def of_test(tx: Transaction, channel: Channel) -> Notification:
    return _notification(tx, channel, _WORDS[channel.language]["test"], [])


def of_urgent(tx: Transaction, channel: Channel, heads: list[Message]) -> Notification:
    words, handles = _WORDS[channel.language], actors.handles(tx, (head.producer_id for head in heads))
    headlines = [words.get(head.kind, words["overdue"]).format(handle=handles[head.producer_id]) for head in heads]
    lines = [_with_subject(channel, headline, head) for headline, head in zip(headlines, heads, strict=True)]
    if len(heads) == 1:
        return _notification(tx, channel, headlines[0], lines, f"/messages/{heads[0].message_id}")
    return _notification(tx, channel, words["urgent"].format(count=len(heads)), lines)


def of_batch(tx: Transaction, channel: Channel, heads: list[Message], is_all: bool) -> Notification:
    words, handles = _WORDS[channel.language], actors.handles(tx, (head.producer_id for head in heads))
    if channel.include_subject:
        lines = [_with_subject(channel, f"@{handles[head.producer_id]}", head) for head in heads]
    else:
        senders = Counter(handles[head.producer_id] for head in heads)
        lines = [f"@{handle} ({count})" for handle, count in senders.most_common()]
    count = f"{len(heads)}{'' if is_all else '+'}"
    return _notification(tx, channel, words["one" if count == "1" else "batch"].format(count=count), lines)


def _with_subject(channel: Channel, line: str, head: Message) -> str:
    # On one line, so that a subject can't pose as another entry or as the link.
    subject = " ".join("".join(letter if letter.isprintable() else " " for letter in head.subject).split())
    return f"{line}: {subject[:120]}" if channel.include_subject and subject else line


def _notification(tx: Transaction, channel: Channel, title: str, lines: list[str], page: str = "/") -> Notification:
    if len(lines) > _MAX_LINES:
        lines = [*lines[:_MAX_LINES], _WORDS[channel.language]["more"].format(count=len(lines) - _MAX_LINES)]
    link = f"{tx.settings.origin}{page}?space={channel.space_id}"
    return Notification(f"Waypost: {title}", "\n".join([*lines, link]))
