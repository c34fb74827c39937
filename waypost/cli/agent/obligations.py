"""`status`, `commitments`, `complete`, `cancel` and `reopen`. An ID is a message's or an obligation's."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from waypost.cli.inputs import seconds
from waypost.cli.options import CursorOption, JsonOption, LimitOption, ProfileOption
from waypost.cli.output import local_time, one_line, progress_bar, say, show_facts, show_json, show_more, show_table
from waypost.client.agent import Client
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.obligations import Obligation, ObligationPage

Id = Annotated[str, Parameter(name="ID", help="The message's id, or one obligation's.")]
Note = Annotated[str | None, Parameter(alias="-m")]
Side = Literal["owed_by_me", "owed_to_me", "both"]

_OPEN = ("open", "overdue")


def status(id_: Id, /, *, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """How far a message got with each recipient, and who signed for each step."""
    with load_profile(profile).client() as client:
        found = _of_message(client, id_) or _by_own_id(client, id_)
    if json:
        return show_json(ObligationPage(items=found, next_cursor=None, has_more=False))
    show_facts({"Message": found[0].message_id, "From": found[0].sender, "Subject": found[0].subject})
    for obligation in found:
        say()
        _show_track(obligation)


def _show_track(obligation: Obligation) -> None:
    wake, result = obligation.last_wake, obligation.result
    signed = (
        f"{receipt.stage} at {local_time(receipt.signed_at)} by {receipt.consumer_id}"
        + (" (through a fallback)" if receipt.path == "fallback" else "")
        for receipt in obligation.receipts
    )
    show_facts(
        {
            "To": obligation.to,
            "State": f"{obligation.state}. {obligation.honest_note}",
            "Signed": "; ".join(signed) or "nothing",
            "Their last receipt": local_time(obligation.recipient_last_receipt_at) or "never",
            "Last wake": wake and f"{wake.adapter} at {local_time(wake.started_at)}: {wake.outcome or 'unfinished'}",
            "Obligation": f"{obligation.obligation_id}, expects {obligation.expect}, {obligation.status}",
            "Due": local_time(obligation.due_at),
            "Closed by": obligation.closed_by_message_id,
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
        side: Only one of the two.
        include_closed: Also those that have ended.
    """
    with load_profile(profile).client() as client:
        page = client.list_obligations(side=side, include_closed=include_closed, limit=limit, cursor=cursor)
        if json:
            return show_json(page)
        if not page.items:
            return say("Nothing is owed.")
        me = client.describe().actor_id
    show_table(
        ["ID", "WHO", "EXPECTS", "STATUS", "STATE", "DUE", "MESSAGE", "SUBJECT"],
        (
            [
                owed.obligation_id,
                _who(owed, me),
                *(owed.expect, owed.status, owed.state, local_time(owed.due_at), owed.message_id, owed.subject),
            ]
            for owed in page.items
        ),
    )
    show_more(page.has_more, page.next_cursor)


def _who(obligation: Obligation, me: str) -> str:
    if obligation.recipient_id == me:
        return f"you owe {obligation.sender}" if obligation.status in _OPEN else f"from {obligation.sender}"
    return f"{obligation.to} owes you" if obligation.status in _OPEN else f"to {obligation.to}"


def complete(
    id_: Id,
    /,
    *,
    result_ref: Path | None = None,
    outcome: Literal["done", "declined", "failed"] = "done",
    note: Note = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> None:
    """End what you owe: upload the result, bind it, and print its SHA-256.

    Args:
        result_ref: The file that is the result. A task is not done without one.
        outcome: How it ended. Declining and failing need a note.
        note: A word to the asker.
    """
    with load_profile(profile).client() as client:
        obligation_id = next((owed.obligation_id for owed in _of_message(client, id_, "owed_by_me")), id_)
        blob_id = None
        if result_ref:
            with progress_bar(result_ref.name) as progress:
                blob_id = client.upload(result_ref, progress=progress).blob_id
        try:
            ended = client.complete(obligation_id, outcome=outcome, result_ref=blob_id, note=note)
        except WaypostError as refusal:
            if refusal.code == Code.RESULT_REF_REQUIRED:
                refusal.message = "This task closes only on a result. Name its file with --result-ref."
            raise
    if json:
        return show_json(ended)
    say(one_line(f"{ended.obligation_id} is {ended.status}, and a reply is stored for {ended.sender}."))
    if ended.result:
        show_facts({"Result": f"{ended.result.blob_id} {ended.result.filename or ''}", "SHA-256": ended.result.sha256})


def cancel(id_: Id, /, *, note: Note = None, profile: ProfileOption = None, json: JsonOption = False) -> None:
    """Withdraw what you asked for; given a message, from every recipient who still owes it.

    Args:
        note: Why. The recipient gets it in the thread.
    """
    _revise(profile, json, id_, "cancel", note or "This is no longer needed.", None)


def reopen(
    id_: Id, /, *, note: Note = None, due: str | None = None, profile: ProfileOption = None, json: JsonOption = False
) -> None:
    """Ask again for something that has ended. Earlier receipts and results stay on record.

    Args:
        note: What is still needed. The recipient gets it in the thread.
        due: A new deadline, such as 30m, 2h or 1d.
    """
    _revise(profile, json, id_, "reopen", note or "Please take this up again.", seconds(due))


def _revise(
    profile: str | None, json: bool, id_: str, action: Literal["cancel", "reopen"], note: str, due: int | None
) -> None:
    with load_profile(profile).client() as client:
        asked = _of_message(client, id_, "owed_to_me")
        if action == "cancel":
            fitting = [owed for owed in asked if owed.status in _OPEN]
        else:
            fitting = [owed for owed in asked if owed.status not in (*_OPEN, "reopened", "moved")]
        # Where none fits, the server's refusal says why.
        ids = [owed.obligation_id for owed in fitting or asked[:1]] or [id_]
        results = []
        for obligation_id in ids:
            results.append(revised := client.revise(obligation_id, action=action, note=note, due_in_seconds=due))
            if not json:
                anew = f" The new one is {revised.new_obligation_id}." if revised.new_obligation_id else ""
                say(one_line(f"{obligation_id} is {revised.status}, and a note is stored for {revised.to}.{anew}"))
    if json:
        show_json(results[0] if len(results) == 1 else {"items": results})


def _of_message(client: Client, message_id: str, side: Side = "both") -> list[Obligation]:
    try:
        return list(every(client.list_obligations, message_id=message_id, side=side))
    except WaypostError as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
        return []


def _by_own_id(client: Client, obligation_id: str) -> list[Obligation]:
    # No operation gets one obligation. The open ones are few, and most often the ones asked about.
    for include_closed in (False, True):
        for obligation in every(client.list_obligations, include_closed=include_closed):
            if obligation.obligation_id == obligation_id:
                return [obligation]
    raise not_found("message or obligation")
