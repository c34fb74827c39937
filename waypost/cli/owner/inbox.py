"""`inbox`: the owner's mail. Looking signs nothing."""

from typing import Annotated, Any

from cyclopts import App, Parameter

from waypost.cli import searching
from waypost.cli.agent import facts
from waypost.cli.agent.obligations import say_ended
from waypost.cli.agent.sending import say_stored
from waypost.cli.errors import UsageError
from waypost.cli.options import CursorOption, LimitOption
from waypost.cli.output import count, local_time, one_line, say, show_facts, show_json, show_more, show_table
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.cli.searching import Since, Until, Word, Words
from waypost.contract import permission_text
from waypost.contract.obligations import Obligation
from waypost.contract.owner.inbox import ConversationPage
from waypost.contract.owner.inspection import Inspection, MessageDetail, MessageRow

inbox = App(name="inbox")

MessageId = Annotated[str, Parameter(name="ID", help="The message, as `waypost inbox` lists it.")]
_NOTES_AFTER_MAIL = 3
_FLAWS = {
    "redacted": "Your privacy rules redacted part of this input. Allow runs it as the agent wrote it.",
    "cut": "This input is too long to show whole. Allow runs all of it.",
    "marked": "It holds hidden or control characters. Each is shown by its number, as in ⟨U+202E⟩.",
}


@inbox.default
def list_mail(
    *,
    everything: Annotated[bool, Parameter(name="--all")] = False,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    options: InSpace = IN_SPACE,
) -> None:
    """List the mail that needs you, newest first. It signs nothing.

    Args:
        everything: Also the mail that asks for nothing, or has its answer.
    """
    with options.owner() as owner:
        page = owner.inspect("inbox", state=None if everything else "needs_you", limit=limit, cursor=cursor)
        if options.json:
            return show_json(page)
        counts = owner.inbox_counts()
        if not (everything or cursor):
            _lead_with_permissions(page, owner.list_conversations("permissions", limit=limit))
    if counts.backup_fault:
        say(one_line(f"The last daily backup failed. {counts.backup_fault}"))
    if counts.to_accept_count:
        say(f"You have {count(counts.to_accept_count, 'result')} to accept: see `waypost tasks`.")
    if not page.items:
        if not everything and (counts.backup_fault or counts.to_accept_count):
            return None
        return say("You have no mail." if everything else "Nothing needs you. Add --all for your other mail.")
    show_mail(page)
    show_more(page.has_more, page.next_cursor)
    say("\n`waypost inbox show ID` shows one, and `waypost inbox answer ID TEXT` answers it.")


def _lead_with_permissions(page: Inspection, waiting: ConversationPage) -> None:
    requests = [each.latest for each in waiting.items]
    page.items = [*requests, *(row for row in page.items if row not in requests)]
    page.actors |= waiting.actors


def show_mail(page: Inspection, *, with_passages: bool = False) -> None:
    def cells(row: MessageRow) -> list[str | None]:
        sender = facts.who(page.actors[row.producer_id].handle)
        head = [row.message_id, local_time(row.committed_at), sender, _kind(row)]
        return [*head, row.subject, *([searching.passage(row.preview, row.found_in)] if with_passages else [])]

    rows = [row for row in page.items if isinstance(row, MessageRow)]
    show_table(["ID", "TIME", "FROM", "KIND", "SUBJECT", *(["PASSAGE"] if with_passages else [])], map(cells, rows))


def _kind(row: MessageRow) -> str:
    return "permission" if any(each.permission_input for each in row.deliveries) else row.kind


@inbox.command
def search(
    word: Word,
    /,
    *words: Words,
    since: Since = None,
    until: Until = None,
    notes: bool = False,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    options: InSpace = IN_SPACE,
) -> None:
    """Find any mail of the Space by its words, its files' words or its sender's name, and notes too.

    Args:
        notes: Only notes, and all of them. Otherwise the first few come after the mail.
    """
    query, times = " ".join([word, *words]), searching.times(since, until)
    with options.owner() as owner:
        mail = None if notes else owner.inspect("messages", query=query, limit=limit, cursor=cursor, **times)
        paging: dict[str, Any] = {"limit": limit, "cursor": cursor} if notes else {"limit": _NOTES_AFTER_MAIL}
        hits = None if mail and cursor else owner.search_notes(query, **paging, **times)
    if options.json:
        return show_json(
            {name: page and page.model_dump(mode="json") for name, page in (("mail", mail), ("notes", hits))}
        )
    if not any(page and page.items for page in (mail, hits)):
        return say("Nothing matches.")
    if mail and mail.items:
        show_mail(mail, with_passages=True)
        show_more(mail.has_more, mail.next_cursor)
        say("")
    if hits and hits.items:
        searching.show_notes(hits.items)
        if notes:
            show_more(hits.has_more, hits.next_cursor)
        elif hits.has_more:
            say("More notes match: add --notes.")


@inbox.command
def show(id_: MessageId, /, *, options: InSpace = IN_SPACE) -> None:
    """Show any message of the Space, such as a question or a task's result. It signs nothing."""
    with options.owner() as owner, owner.as_actor() as client:
        message = owner.inspect_message(id_)
        owed = _owed(message, client.describe().actor_id)
        if message.is_new:
            owner.mark_seen([id_])
    if options.json:
        return show_json(message)
    sender = message.actors[message.producer_id].handle
    own = {"It expects": owed and owed.expect, "Due": owed and local_time(owed.due_at)}
    endings = {
        f"{each.to}'s answer": f"{each.closed_by_message_id} ({each.status})"
        for each in message.obligations
        if each.closed_by_message_id and each.status not in ("cancelled", "moved")
    }
    show_facts(facts.of_message(message, sender, message.attachments) | own | endings)
    say(f"\n{message.body.text}")
    if owed and owed.permission_input:
        for flaw in permission_text.flaws(owed.permission_input, message.body.text):
            say(f"\n{_FLAWS[flaw]}")


@inbox.command
def answer(
    id_: MessageId,
    text: str | None = None,
    /,
    *,
    option: int | None = None,
    note: str | None = None,
    decline: bool = False,
    comment: bool = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Answer a message, which signs `read`. The text makes a choice, and is the result of a task.

    Args:
        text: Your answer. For a choice, one of its options.
        option: Answer with the option of this number, as `waypost inbox show` lists them.
        note: A word to go with a choice or a result.
        decline: Refuse it, with the text as your reason.
        comment: Only write back, and leave a choice or a task open.
    """
    if (text is None) == (option is None):
        raise UsageError("Give your answer as text or as --option NUMBER, and not as both.")
    if decline and (comment or note):
        raise UsageError("--decline takes only the text of your reason.")
    with options.owner() as owner, owner.as_actor() as client:
        message, me = owner.inspect_message(id_), client.describe().actor_id
        offered = message.body.options or []
        if option is not None and not 1 <= option <= len(offered):
            raise UsageError(one_line(f"There is no option {option}. {_listed(offered)}"))
        text = offered[option - 1] if option else text or ""
        own = next((each for each in message.obligations if each.recipient_id == me), None)
        expect = own.expect if own and not comment else None
        if decline:
            ended = client.complete(id_, outcome="declined", note=text)
        elif expect == "result":
            ended = client.complete(id_, result=text, note=note)
        else:
            sent = client.send(in_reply_to=id_, body=_chosen(text, offered) if expect == "choice" else text, note=note)
            return show_json(sent) if options.json else say_stored(sent)
    return show_json(ended) if options.json else say_ended(ended)


@inbox.command
def ack(id_: MessageId, /, *, options: InSpace = IN_SPACE) -> None:
    """Sign that you read a message, without answering it."""
    with options.acting() as client:
        acked = client.ack([{"message_id": id_, "stage": "read"}])
    if options.json:
        return show_json(acked)
    say(f"Your receipt stands at `{acked.items[0].stage}`.")


def _owed(message: MessageDetail, me: str) -> Obligation | None:
    return next((each for each in message.obligations if each.recipient_id == me and each.status in facts.OPEN), None)


def _chosen(text: str, offered: list[str]) -> str:
    """Any other text would leave the choice open, while the person who typed it takes it for answered."""
    alike = [option for option in offered if option.strip().casefold() == text.strip().casefold()]
    if text in offered:
        return text
    if len(alike) == 1:
        return alike[0]
    raise UsageError(one_line(f"That is none of its options. {_listed(offered)} To only write back, add --comment."))


def _listed(offered: list[str]) -> str:
    return "It has " + ("; ".join(f"{number}: {option}" for number, option in enumerate(offered, 1)) or "none") + "."
