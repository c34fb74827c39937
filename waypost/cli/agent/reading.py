"""`mail`, `search`, `read` and `ack`."""

import time
from typing import Annotated, Any

from cyclopts import Parameter, validators

from waypost.cli.options import CursorOption, JsonOption, LimitOption, ProfileOption, command_as
from waypost.cli.output import file_size, local_time, say, show_facts, show_json, show_more, show_table
from waypost.client.profiles import load_profile
from waypost.contract.mail import Box, MailItem
from waypost.contract.obligations import Obligation
from waypost.contract.receipts import Stage

Sender = Annotated[str | None, Parameter(name="--from", help="Only mail from this handle.")]


def mail(
    *,
    box: Box | None = None,
    wait: Annotated[float, Parameter(validator=validators.Number(gte=0, lte=1e9))] = 0,
    sender: Sender = None,
    thread: str | None = None,
    after: str | None = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """List mail. It signs nothing.

    Args:
        box: Which mail; unread, unless you name a thread.
        wait: With nothing to show, wait this many seconds for mail that fits.
        thread: Only this thread, oldest first.
        after: Only mail that came after this message.
    """
    box = box or ("all" if thread and not (wait or after) else None)
    filters = {"box": box, "sender": sender, "thread_id": thread, "after_message_id": after}
    _list(profile, json, wait, limit=limit, cursor=cursor, **filters)


def search(
    word: str,
    /,
    *words: str,
    box: Box | None = None,
    sender: Sender = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """Find mail by its subject, text and file names.

    Args:
        word: A word that must match, in any language.
        words: More of them. Double quotes inside an argument make a phrase.
        box: Where to look; everywhere unless given.
    """
    _list(profile, json, 0, query=" ".join([word, *words]), box=box, sender=sender, limit=limit, cursor=cursor)


def _list(profile: str | None, json: bool, wait: float, **filters: Any) -> None:
    deadline = time.monotonic() + wait
    with load_profile(profile).client() as client:
        page = client.list_mail(wait_seconds=wait, **filters)
        # The server shortens a long wait.
        while not page.items and (left := deadline - time.monotonic()) > 0:
            page = client.list_mail(wait_seconds=left, **filters)
    if json:
        return show_json(page)
    if page.items:
        show_table(["ID", "TIME", "FROM", "TO", "KIND", "STATE", "SUBJECT"], map(_row, page.items))
    else:
        say("Nothing matches." if filters.get("query") else "No mail to show.")
    say(f"{page.unread_count} unread, {page.owed_count} owed.")
    show_more(page.has_more, page.next_cursor)


def _row(item: MailItem) -> list[object]:
    to = ", ".join(item.to[:3]) + (f" +{len(item.to) - 3}" if len(item.to) > 3 else "")
    subject = item.subject + (f" [{item.attachment_count} attached]" if item.attachment_count else "")
    return [item.message_id, local_time(item.committed_at), item.sender, to, item.kind, item.state, subject]


def read(message_id: str, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Show a message. As its recipient, you thereby sign `read`.

    Args:
        message_id: The message, as `waypost mail` lists it.
    """
    with load_profile(profile).client() as client:
        message = client.open_message(message_id)
    if json:
        return show_json(message)
    # All that is ours comes before the sender's text, which could otherwise imitate it.
    facts = {
        "From": message.sender,
        "Time": local_time(message.committed_at),
        "Kind": message.kind,
        "Subject": message.subject,
        "Thread": message.thread_id,
        "In reply to": message.in_reply_to,
        "You owe": message.obligation and _owed(message.obligation, profile),
    }
    for number, option in enumerate(message.body.options or (), 1):
        facts[f"Option {number}"] = option
    for number, file in enumerate(message.attachments, 1):
        facts[f"File {number}"] = f"{file.blob_id} {file.filename or ''} ({file_size(file.size_bytes)})"
    show_facts(facts)
    say(f"\n{message.body.text}")


def _owed(obligation: Obligation, profile: str | None) -> str | None:
    if obligation.status not in ("open", "overdue"):
        return None
    due = f", due {local_time(obligation.due_at)}" if obligation.due_at else ""
    if obligation.expect == "result":
        return f"a result{due}: {command_as(profile, 'complete', obligation.obligation_id, '--result-ref', 'FILE')}"
    return f"a reply{due}: {command_as(profile, 'reply', obligation.message_id, '-m', 'TEXT')}"


def ack(message_id: str, stage: Stage, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Sign a receipt. Stages only advance.

    Args:
        message_id: The message.
        stage: What you claim: it is saved here, you read it, you acted on it, or you checked your work.
    """
    with load_profile(profile).client() as client:
        if stage == "received":
            # The receipt records by which address the message came.
            client.get_message(message_id)
        acked = client.ack([{"message_id": message_id, "stage": stage}], path=client.route)
    if json:
        return show_json(acked)
    stands_at = acked.items[0].stage
    say(f"Signed `{stage}`." if stands_at == stage else f"Nothing changed: you had already signed `{stands_at}`.")
