"""Seeing, ending and revising what is owed. An ID is a message's or an obligation's."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from waypost.cli.agent import facts
from waypost.cli.errors import UsageError
from waypost.cli.inputs import seconds
from waypost.cli.options import CursorOption, JsonOption, LimitOption, Parameter, ProfileOption
from waypost.cli.output import local_time, one_line, progress_bar, say, show_facts, show_json, show_more, show_table
from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.contract.obligations import Obligation, RevisedObligation

Id = Annotated[str, Parameter(name="ID", help="The message's id, or one obligation's.")]
Note = Annotated[str | None, Parameter(alias="-m")]
Side = Literal["owed_by_me", "owed_to_me", "both", "claimable"]
Action = Literal["cancel", "reopen", "accept", "reassign"]

_DEFAULT_NOTES = {"cancel": "This is no longer needed.", "reopen": "Please take this up again."}


def status(id_: Id, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """How far a message got with each recipient, and who signed for each step."""
    with load_profile(profile).client() as client:
        found = list(every(client.list_obligations, message_id=id_))
    if not found:
        raise WaypostError(Code.NOT_FOUND, "You may read this message, but neither sent it nor owe anything for it.")
    if json:
        from waypost.contract.obligations import ObligationPage

        return show_json(ObligationPage(items=found, next_cursor=None, has_more=False))
    show_facts({"Message": found[0].message_id, "From": facts.who(found[0].sender), "Subject": found[0].subject})
    for obligation in found:
        say()
        _show_track(obligation)


def _show_track(obligation: "Obligation") -> None:
    wake, result = obligation.last_wake, obligation.result
    signed = (
        f"{receipt.stage} at {local_time(receipt.signed_at)} by {receipt.consumer_id}"
        + (" (through a fallback)" if receipt.path == "fallback" else "")
        for receipt in obligation.receipts
    )
    show_facts(
        {
            "To": facts.who(obligation.to),
            "State": f"{obligation.state}. {obligation.honest_note}",
            "Signed": "; ".join(signed) or "nothing",
            "Their last receipt": local_time(obligation.recipient_last_receipt_at) or "never",
            "Last wake": wake and f"{wake.adapter} at {local_time(wake.started_at)}: {wake.outcome or 'unfinished'}",
            "Obligation": f"{obligation.obligation_id}, expects {obligation.expect}, {obligation.status}",
            "Due": local_time(obligation.due_at),
            **facts.of_work(obligation),
            "Closed by": obligation.closed_by_message_id,
            "Replaced by": obligation.successor_id,
            "Result": result and f"{result.blob_id} {result.filename or ''}",
            "SHA-256": result and result.sha256,
        }
    )


def commitments(
    *,
    side: Side = "both",
    include_closed: Annotated[bool, Parameter(alias="--all")] = False,
    limit: LimitOption = None,
    cursor: CursorOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """What you owe, and who owes you.

    Args:
        side: Only one of the two, or the free tasks that you could claim.
        include_closed: Also those that have ended.
    """
    with load_profile(profile).light_client() as client:
        page = client.list_obligations(side=side, include_closed=include_closed, limit=limit, cursor=cursor)
        if json:
            return show_json(page)
        if not page.items:
            return say("No task is free for you." if side == "claimable" else "Nothing is owed.")
        me = client.describe().actor_id
    show_table(
        ["ID", "WHO", "EXPECTS", "STATUS", "STATE", "DUE", "LEASE", "MESSAGE", "SUBJECT", "NOTE"],
        (
            [
                owed.obligation_id,
                _who(owed, me),
                *(owed.expect, owed.status, owed.state, local_time(owed.due_at), facts.lease(owed)),
                *(owed.message_id, owed.subject, facts.note(owed)),
            ]
            for owed in page.items
        ),
    )
    show_more(page.has_more, page.next_cursor)


def _who(obligation: "Obligation", me: str) -> str:
    is_open, asker, recipient = obligation.status in facts.OPEN, facts.who(obligation.sender), facts.who(obligation.to)
    if obligation.asker_id == me and obligation.recipient_id != me:
        return f"{recipient} owes you" if is_open else f"to {recipient}"
    return f"you owe {asker}" if is_open else f"from {asker}"


def complete(
    id_: Id,
    /,
    *,
    result: str | None = None,
    result_ref: Path | None = None,
    outcome: Literal["done", "declined", "failed", "released"] = "done",
    note: Note = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """End what you owe: store the result, bind it, and print its SHA-256. A task is not done without one.

    Args:
        result: The result, as plain text.
        result_ref: The file that is the result.
        outcome: How it ended. Declining and failing need a note. A released task is free again for its group.
        note: A word to the asker.
    """
    if result is not None and result_ref:
        raise UsageError("Give the result with --result or with --result-ref, not both.")
    with load_profile(profile).client() as client:
        blob_id = None
        if result_ref:
            with progress_bar(result_ref.name) as progress:
                blob_id = client.upload(result_ref, progress=progress).blob_id
        try:
            ended = client.complete(id_, outcome=outcome, result=result, result_ref=blob_id, note=note)
        except WaypostError as refusal:
            if refusal.code == Code.RESULT_REF_REQUIRED:
                refusal.message = "This task closes only on a result. Give --result TEXT, or --result-ref FILE."
            raise
    if json:
        return show_json(ended)
    if outcome == "released":
        return say(one_line(f"{ended.obligation_id} is {ended.status}, and back with {ended.group}."))
    say_ended(ended)


def say_ended(ended: "Obligation") -> None:
    say(one_line(f"{ended.obligation_id} is {ended.status}, and a reply is stored for {ended.sender}."))
    if ended.result:
        show_facts({"Result": f"{ended.result.blob_id} {ended.result.filename or ''}", "SHA-256": ended.result.sha256})


def cancel(id_: Id, /, *, note: Note = None, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Withdraw what you asked for; given a message, from every recipient who still owes it.

    Args:
        note: Why. The recipient gets it in the thread.
    """
    with load_profile(profile).client() as client:
        revise(client, json, _asked(client, id_, facts.UNFINISHED), "cancel", note)


def reopen(
    id_: Id, /, *, note: Note = None, due: str | None = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """Send a result back, or ask again for something that has ended. Earlier receipts and results stay on record.

    Args:
        note: What is still needed. The recipient gets it in the thread.
        due: A new deadline, such as 30m, 2h or 1d.
    """
    with load_profile(profile).client() as client:
        ids = _asked(client, id_, ("closed", "declined", "failed", "cancelled", "submitted", "stalled"))
        revise(client, json, ids, "reopen", note, due=seconds(due))


def accept(id_: Id, /, *, note: Note = None, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Accept the result of a task that you sent with --needs-acceptance, so that those which wait for it can start.

    Args:
        note: A word to whoever did it.
    """
    with load_profile(profile).client() as client:
        revise(client, json, [id_], "accept", note)


def reassign(
    id_: Id, to: str | None = None, /, *, note: Note = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """Give what you asked for to another. With nobody named, a group's task is free again.

    Args:
        to: A handle or a group.
        note: Why. It stays with the task.
    """
    with load_profile(profile).client() as client:
        revise(client, json, [id_], "reassign", note, to=to)


def _asked(client: Client, id_: str, statuses: tuple[str, ...]) -> list[str]:
    """The server revises one obligation a call, and a message has one for each recipient."""
    asked = list(every(client.list_obligations, message_id=id_, side="owed_to_me"))
    # Where none fits, the server's refusal says why.
    fitting = [owed for owed in asked if owed.status in statuses] or asked[:1]
    return [owed.obligation_id for owed in fitting] or [id_]


def revise(
    client: Client,
    json: bool,
    ids: list[str],
    action: Action,
    note: str | None,
    *,
    to: str | None = None,
    due: int | None = None,
) -> None:
    note, results = note or _DEFAULT_NOTES.get(action), []
    for id_ in ids:
        results.append(revised := client.revise(id_, action=action, note=note, to=to, due_in_seconds=due))
        if not json:
            _say_revised(revised)
    if json:
        show_json(results[0] if len(results) == 1 else {"items": results})


def _say_revised(revised: "RevisedObligation") -> None:
    anew = revised.new_obligation_id and f" The new one is {revised.new_obligation_id}, in {revised.new_message_id}."
    say(one_line(f"{revised.obligation_id}, to {revised.to}, is {revised.status}.{anew or ''}"))
