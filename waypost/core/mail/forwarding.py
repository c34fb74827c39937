"""Passing on a message that the sender may read, with its files."""

import re
from typing import Any

from waypost.contract import limits
from waypost.contract.errors import invalid, too_large
from waypost.core.crossing import boundary
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message

_BY_WAY_OF = "via_"
_QUOTED_SUBJECT = re.compile(r"(--- Forwarded from @\S+, \S+ ---\nSubject: ).*?(?=\n\n|\Z)", re.DOTALL)


def original_of(tx: Transaction, sender: Principal, forward_id: str) -> Message:
    original = messages.readable(tx, sender, forward_id)
    if original.erased_at:
        raise invalid(
            "`forward_id` names a message that the owner has erased, so there is nothing to pass on."
        ).because("erased")
    return original


def subject_for(subject: str) -> str:
    return subject if subject[:4].lower() == "fwd:" else messages.clipped_subject(f"Fwd: {subject}")


def with_quoted_subjects(forward: Message, subject: str) -> dict[str, Any]:
    """A forward's text columns, with this in place of each subject that its headings quote."""
    body = _QUOTED_SUBJECT.sub(lambda heading: heading[1] + subject, forward.body)
    return messages.text_columns(body)


def by_way_of_pruned(source_id: str) -> str:
    """The `quoted_id` of a forward that repeats this message or file through others that have been pruned.

    Erasing the source must still find the forward. But the pruned messages' authors are unknown, so the forward may
    not cross a link, and must not pass for a direct one.
    """
    return _BY_WAY_OF + source_id.removeprefix(_BY_WAY_OF)


def ways_to_quote(source_id: str) -> tuple[str, str]:
    """Each `quoted_id` that a message may have if it repeats this message or file."""
    return source_id, by_way_of_pruned(source_id)


def add_to(tx: Transaction, draft: messages.Draft, original: Message, inline_count: int) -> None:
    """The draft must have its recipients."""
    author = addressing.by_id(tx, original.space_id, original.producer_id).handle
    heading = f"--- Forwarded from @{author}, {original.committed_at} ---\nSubject: {original.subject}"
    draft.text = "\n\n".join(filter(None, (draft.text, heading, original.body, original.note)))
    draft.attachments += [blob for blob in messages.fetchable(tx, original) if blob not in draft.attachments]
    draft.quoted_id = original.message_id
    boundary.require_forwardable(tx, draft)
    if len(draft.text.encode()) > limits.MAX_BODY_BYTES:
        raise too_large("`body` with the forwarded message", limits.MAX_BODY_BYTES, "bytes of UTF-8")
    if len(draft.attachments) + inline_count > limits.MAX_MESSAGE_ATTACHMENTS:
        raise too_large("Your files with the forwarded ones", limits.MAX_MESSAGE_ATTACHMENTS, "files")
