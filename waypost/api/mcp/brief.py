"""What a model can use of an answer. The tools of the public 0.1 protocol keep all their fields.

Each function names what it leaves out, so that a field which is added to a result reaches the model.
"""

from typing import Any

from waypost.api.mcp.tools import Json

_OF_ANY_ANSWER = ("submission_state", "sha256")
_OF_A_MESSAGE = (
    *("space_id", "producer_id", "envelope_version", "recipient_ids", "addressed_ids"),
    *("attachment_ids", "attachments", "obligation", "inputs"),
)
_OF_AN_OBLIGATION = ("thread_id", "asker_id", "recipient_id", "path", "receipts", "last_wake", "result")
# Beside its message, or after the caller's own act on it, these say nothing new.
_KNOWN_ALREADY = (
    *("message_id", "subject", "from", "to", "committed_at", "state", "honest_note", "recipient_last_receipt_at"),
    *("last_wake", "ended_at"),
)


def _without(data: Json, *names: str) -> Json:
    left_out = (*names, *_OF_ANY_ANSWER)
    return {name: value for name, value in data.items() if name not in left_out and value not in (None, [], {})}


def _page(page: Json, items: list[Json]) -> Json:
    counts_of_none = [name for name in ("owed_count", "claimable_count") if not page.get(name)]
    return {"items": items} | _without(page, "items", *counts_of_none)


def _file(file: Json | None) -> Json | None:
    # blob_get gives the type, and a name nearly always shows it.
    return file and _without(file, *(["content_type"] if file["filename"] else []))


def sent(answer: Json) -> Json:
    """It has the message's id already, and needs no HTTP route."""
    if "brief_note" in answer:
        answer["honest_note"] = f"{answer['brief_note']} Wait for the answer with waypost_commitments."
    return answer


def _implied_by_kind(kind: str, expect: str | None) -> list[str]:
    return ["expect"] if (kind, expect) in (("task", "result"), ("question", "reply")) else []


def mail_page(page: Json, *, is_unread: bool) -> Json:
    """Unread mail is listed in order to be opened, which gives the rest."""
    items = []
    for item in page["items"]:
        idle = _implied_by_kind(item["kind"], item.get("expect"))
        idle += [] if item["attachment_count"] else ["attachment_count"]
        if item.get("expect") == "nothing":
            idle += ["obligation_id", "status", "expect"]
        if is_unread:
            idle += ["thread_id", "committed_at", "state", *(["to"] if len(item["to"]) == 1 else [])]
            idle += ["status"] if item.get("status") == "open" else []
        items.append(_without(item, *idle))
    notes = {"notes": _notes(page.get("notes", [])), "has_more_notes": page.get("has_more_notes") or None}
    return _page(page | notes, items)


def _notes(hits: list[Json]) -> list[Json]:
    return [_without(hit, "collection_name", "item_id", "blob_id", "revision", "written_at") for hit in hits]


def note_hits(page: Json) -> Json:
    return _page(page, _notes(page["items"]))


def _obligation(full: Json, *also_left_out: str) -> Json:
    wake, notes = full["last_wake"], full.get("notes", [])
    brief = _without(full, *_OF_AN_OBLIGATION) | {"result": _file(full["result"])}
    if full["state"].startswith("DELIVER"):
        # Whether anyone has tried to wake the recipient, and is there at all, matters only until it has read.
        brief["last_wake"] = wake and _without(wake, "wake_id", "consumer_id", "finished_at")
    else:
        brief.pop("recipient_last_receipt_at", None)
    if full["closed_by_message_id"] and full["status"] == "closed":
        # It is answered, whatever the note says of how far it was read.
        del brief["honest_note"]
    return _without(brief, *also_left_out, *(["note", "note_by"] if len(notes) == 1 else []))


def obligation_page(page: Json) -> Json:
    answer = page.get("answer")
    answer = answer and _without(answer | {"result": _file(answer.get("result"))})
    return _page(page | {"answer": answer}, [_obligation(item) for item in page["items"]])


def ended(obligation: Json) -> Json:
    brief = _obligation(obligation, *_KNOWN_ALREADY, "expect", "closed_by_message_id", "successor_id")
    return brief | ({"result": _without(brief["result"], "blob_id")} if "result" in brief else {})


def message(opened: Json) -> Json:
    brief, owed = _without(opened, *_OF_A_MESSAGE), opened["obligation"]
    if opened["kind"] == "result" and opened["metadata"].keys() == {"obligation_id", "outcome"}:
        # As `complete` writes it. `in_reply_to` names the task.
        brief = _without(brief, "metadata", "thread_id") | {"outcome": opened["metadata"]["outcome"]}
    elif not opened["in_reply_to"]:
        del brief["thread_id"]
    if owed and owed["expect"] != "nothing":
        brief["obligation"] = _obligation(owed, *_KNOWN_ALREADY, *_implied_by_kind(opened["kind"], owed["expect"]))
    added: dict[str, Any] = {
        "recipient_count": count if (count := len(opened["recipient_ids"])) > 1 else None,
        "attachments": [_file(file) for file in opened["attachments"]],
        "inputs": [_without(each | {"result": _file(each["result"])}) for each in opened.get("inputs", [])],
    }
    return brief | _without(added)


def reserved(answer: Json) -> Json:
    """The bridge renews each reservation by these three fields."""
    kept = [{name: each[name] for name in ("path", "project", "lease_seconds")} for each in answer["reservations"]]
    return answer | {"reservations": kept}
