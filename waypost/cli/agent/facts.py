"""How a message and an obligation read in a terminal, for agents' commands and the owner's alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from waypost.cli.output import count, local_time
from waypost.contract.limits import file_size

if TYPE_CHECKING:
    from waypost.contract.blobs import Attachment
    from waypost.contract.identity import Description
    from waypost.contract.mail import MailPage, Message
    from waypost.contract.obligations import BoundResult, Obligation

OPEN = ("open", "overdue")
UNFINISHED = (*OPEN, "unclaimed", "blocked", "stalled", "submitted")


def counts(mail: MailPage | Description) -> str:
    claimable = f", {mail.claimable_count} free to claim" if mail.claimable_count else ""
    return f"{mail.unread_count} unread, {mail.owed_count} owed{claimable}"


def who(handle: str) -> str:
    """Only a linked server's handle can hold an @."""
    return f"{handle} (outside)" if "@" in handle else handle


def of_message(message: Message, sender: str, attachments: Sequence[Attachment]) -> dict[str, object]:
    return {
        "From": who(sender),
        "Time": local_time(message.committed_at),
        "Kind": message.kind,
        "Subject": message.subject,
        "Thread": message.thread_id,
        "In reply to": message.in_reply_to,
        "Forward of": message.forward_id,
        "Their note": message.note,
        **_numbered("Option", message.body.options or []),
        **_numbered("File", [file_line(file) for file in attachments]),
    }


def of_work(obligation: Obligation) -> dict[str, object]:
    """What a task or a choice has beyond its delivery."""
    notes = [f"{note.sender} at {local_time(note.at)}: {note.text}" for note in obligation.notes or ()]
    return {
        "Group": obligation.group,
        "Holder": obligation.holder,
        "Lease": lease(obligation),
        "Lapsed": obligation.lapses and count(obligation.lapses, "time"),
        "After": ", ".join(obligation.after or ()),
        "Acceptance": obligation.needs_acceptance and "its asker has to accept the result",
        "Chosen": obligation.option and f"{obligation.option} (by {obligation.chosen_by})",
        **(_numbered("Note", notes) or {"Note": obligation.note}),
    }


def note(obligation: Obligation) -> str:
    """For a table's row, where an earlier holder's words must not pass for the present one's."""
    return ": ".join(filter(None, (obligation.option, obligation.note_by, obligation.note)))


def lease(obligation: Obligation) -> str | None:
    if obligation.lease_paused:
        return "paused for a question"
    return obligation.lease_ends_at and f"until {local_time(obligation.lease_ends_at)}"


def file_line(file: Attachment | BoundResult) -> str:
    return f"{file.blob_id} {file.filename or ''} ({file_size(file.size_bytes)})"


def _numbered(label: str, values: list[str]) -> dict[str, object]:
    return {f"{label} {number}": value for number, value in enumerate(values, 1)}
