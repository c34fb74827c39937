"""`mail`, `search`, `read` and `ack`."""

import time
from typing import TYPE_CHECKING, Annotated, Any

from waypost.cli import searching
from waypost.cli.agent import facts
from waypost.cli.inputs import wait_seconds
from waypost.cli.options import CursorOption, JsonOption, LimitOption, Parameter, ProfileOption, command_as
from waypost.cli.output import count, local_time, say, show_facts, show_json, show_more, show_table
from waypost.cli.searching import Since, Until, Word, Words
from waypost.client.profiles import load_profile
from waypost.contract.light.choices import Box, Stage

if TYPE_CHECKING:
    from waypost.contract.mail import MailItem, OpenedMessage
    from waypost.contract.obligations import Obligation

Sender = Annotated[str | None, Parameter(name="--from", help="Only mail from this handle.")]


def mail(
    *,
    box: Box | None = None,
    wait: str | None = None,
    sender: Sender = None,
    thread: str | None = None,
    after: str | None = None,
    since: Since = None,
    until: Until = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """List mail. It signs nothing.

    Args:
        box: Which mail; unread, unless you name a thread or a time.
        wait: With nothing to show, wait this long for any mail that fits, such as 90s. For an answer, use `ask`.
        thread: Only this thread, oldest first.
        after: Only mail that came after this message.
    """
    patience = wait_seconds(wait)
    box = box or ("all" if thread and not (patience or after) else None)
    filters = {"box": box, "sender": sender, "thread_id": thread, "after_message_id": after}
    _list(profile, json, patience, limit=limit, cursor=cursor, **filters, **searching.times(since, until))


def search(
    word: Word,
    /,
    *words: Words,
    box: Box | None = None,
    sender: Sender = None,
    since: Since = None,
    until: Until = None,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """Find mail by its words, its files' words or its sender's name, and notes too.

    Args:
        box: Where to look; everywhere unless given.
    """
    filters = {"query": " ".join([word, *words]), "box": box, "sender": sender, **searching.times(since, until)}
    _list(profile, json, 0, limit=limit, cursor=cursor, **filters)


def _list(profile: str | None, json: bool, wait: float, **filters: Any) -> None:
    deadline = time.monotonic() + wait
    with load_profile(profile).light_client() as client:
        page = client.list_mail(wait_seconds=wait, **filters)
        # The server shortens a long wait.
        while not page.items and (left := deadline - time.monotonic()) > 0:
            page = client.list_mail(wait_seconds=left, **filters)
    if json:
        return show_json(page)
    headings = ["ID", "TIME", "FROM", "TO", "KIND", "STATE", "STATUS", "SUBJECT"]
    if not page.items:
        say("No mail matches." if page.notes else "Nothing matches." if filters.get("query") else "No mail to show.")
    elif filters.get("query"):
        rows = ([*_row(item), searching.passage(item.preview, item.found_in)] for item in page.items)
        show_table([*headings, "PASSAGE"], rows)
    else:
        show_table(headings, map(_row, page.items))
    if page.notes:
        say("")
        searching.show_notes(page.notes)
        say("More notes match: see `waypost memory search`.\n" if page.has_more_notes else "")
    say(f"{facts.counts(page)}.")
    show_more(page.has_more, page.next_cursor)


def _row(item: "MailItem") -> list[object]:
    to = ", ".join(map(facts.who, item.to[:3])) + (f" +{len(item.to) - 3}" if len(item.to) > 3 else "")
    subject = item.subject + (f" [{item.attachment_count} attached]" if item.attachment_count else "")
    sent_at = local_time(item.committed_at)
    status = None if item.expect == "nothing" else item.status
    return [item.message_id, sent_at, facts.who(item.sender), to, item.kind, item.state, status, subject]


def read(message_id: str, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Show a message. As its recipient, you thereby sign `read`.

    Args:
        message_id: The message, as `waypost mail` lists it.
    """
    with load_profile(profile).client() as client:
        message = client.open_message(message_id)
    if json:
        return show_json(message)
    show_opened(message, profile)


def show_opened(message: "OpenedMessage", profile: str | None, *, claimed: bool = False) -> None:
    shown = facts.of_message(message, message.sender, message.attachments)
    if message.obligation:
        shown |= _duty(message.obligation, profile, claimed) | facts.of_work(message.obligation)
    for number, given in enumerate(message.inputs or (), 1):
        label = "Sent back" if given.sent_back else f"Input {number}"
        shown[label] = f"{given.result_message_id} from {facts.who(given.sender)}: {given.preview}"
        shown[f"{label} file"] = given.result and facts.file_line(given.result)
    if message.inputs_withheld:
        shown["Withheld"] = f"{count(message.inputs_withheld, 'more input')}, by the privacy rules"
    # All that is ours comes before the sender's text, which could otherwise imitate it.
    show_facts(shown)
    say(f"\n{message.body.text}")


def _duty(obligation: "Obligation", profile: str | None, claimed: bool) -> dict[str, object]:
    if obligation.status == "unclaimed":
        return {"Free": f"take it before you start: {command_as(profile, 'claim', obligation.message_id)}"}
    if obligation.status not in facts.OPEN:
        return {"Status": obligation.status if obligation.expect in ("result", "choice") else None}
    due = f", due {local_time(obligation.due_at)}" if obligation.due_at else ""
    if obligation.expect == "result":
        command = command_as(profile, "complete", obligation.obligation_id, "--result-ref", "FILE")
    else:
        text = "OPTION" if obligation.expect == "choice" else "TEXT"
        command = command_as(profile, "reply", obligation.message_id, "-m", text)
    # Any member can read a group's task, so one that is open may be another's.
    label = "Its holder owes" if obligation.holder and not claimed else "You owe"
    return {label: f"a {obligation.expect}{due}: {command}"}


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
