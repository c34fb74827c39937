"""Running a tool. A model's answer is brief, is under 10,000 bytes, and says how to get whatever it leaves out."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from waypost.api.mcp import brief, file_answers, message_parts, note_search
from waypost.api.mcp.calls import Call
from waypost.api.mcp.fitting import BY_FIELD, ROOM, part_of_field, shortened, size
from waypost.api.mcp.tools import Json
from waypost.contract.errors import WaypostError, invalid
from waypost.contract.operations import agent
from waypost.contract.operations.operation import Operation

_BY_OPENING = "waypost_open gives each message whole."
_BY_COMMITMENTS = "waypost_commitments with its message_id has the rest."
_BY_OPENING_FIELD = "To read one of them, call waypost_open with this message_id, and its name as `field`."
_OWES_STILL = "No task is free, but you still owe work or an answer. waypost_commitments lists it."


async def run(call: Call) -> Json:
    operation = call.tool.operation
    if path := call.extra.get("field"):
        return await _read_field(call, path)
    if operation is agent.READ_MEMORY and note_search.is_asked_for(call):
        return await note_search.answer(call)
    if call.is_whole and not (operation in (agent.DESCRIBE, agent.GET_BLOB) or call.extra.get("offset")):
        return await call.answer()
    return await _ANSWERS.get(operation, _plain)(call)


def refusal(error: WaypostError) -> Json:
    return shortened(error.to_wire(), "Ask for less in one call, to be told of each.")


async def _plain(call: Call, view: Callable[[Json], Json] = dict, way_on: str = "Ask for less in one call.") -> Json:
    return shortened(view(await call.answer()), way_on)


async def _read_field(call: Call, path: str) -> Json:
    operation = call.tool.operation
    if operation is agent.OPEN_MESSAGE:
        # Here `offset` is a field of the request, which checks it.
        offset = operation.parse(call.given).offset
        data = brief.message(await call.answer(offset=None, sign=False))
    else:
        offset = call.extra.get("offset")
        data = await (_description(call) if operation is agent.DESCRIBE else call.answer())
    return part_of_field(data, path, offset or 0)


async def _description(call: Call) -> Json:
    data, words = await call.answer(), call.extra.get("query", "").casefold().split()

    def matches(entry: Json) -> bool:
        names = [entry.get(name, "").casefold() for name in ("handle", "display_name", "description", "scope")]
        return all(any(word in name for name in names) for word in words)

    data |= {name: list(filter(matches, data[name])) for name in ("directory", "groups", "memory_collections")}
    if not call.is_whole and size(data) > ROOM:
        usual_id = data["default_recipient_id"]
        data["directory"].sort(key=lambda entry: (entry["handle"] != "owner", entry["actor_id"] != usual_id))
    return data


async def _describe(call: Call) -> Json:
    data = await _description(call)
    return data if call.is_whole else shortened(data, f"`query` finds an agent, group or collection. {BY_FIELD}")


async def _list_mail(call: Call) -> Json:
    is_unread = call.given.get("box") == "unread" or call.given.keys() <= {"limit", "cursor", "wait_seconds"}
    page = await call.page(partial(brief.mail_page, is_unread=is_unread))
    return shortened(page, f"{_BY_OPENING} waypost_memory_read with this query finds all the notes.")


async def _list_obligations(call: Call) -> Json:
    return shortened(await call.page(brief.obligation_page), BY_FIELD)


async def _open_message(call: Call) -> Json:
    request = agent.OPEN_MESSAGE.parse(call.given)
    return await _part(call, await call.answer(offset=None, sign=False), request.offset or 0, request.sign)


async def _claim(call: Call) -> Json:
    request = agent.CLAIM.parse(call.given)
    if request.offset and not request.message_id:
        # The model means to read on, and would take a second task.
        raise invalid("To read on in a task, call waypost_open with its `message_id` and this `offset`.")
    if not (task := (await call.answer(offset=None, sign=False))["task"]):
        return await _no_task(call)
    data: Json = {"message_id": task["message_id"], "task": await _part(call, task, request.offset or 0, request.sign)}
    if "next_offset" in data["task"]:
        data["to_read_on"] = "Call waypost_open with this message_id, and offset = next_offset."
    return data


async def _no_task(call: Call) -> Json:
    """A worker stops at null, and would leave a task that was sent back to it, or sent to it by name."""
    if owed_count := (await call.answer_of(agent.LIST_MAIL, limit=1)).get("owed_count"):
        return {"task": None, "owed_count": owed_count, "hint": _OWES_STILL}
    return {"task": None}


async def _part(call: Call, opened: Json, offset: int, may_sign: bool) -> Json:
    """`read` is signed with the last part, and only for a reader that has come through the others."""
    parts = message_parts.Parts(brief.message(opened))
    part = parts.at(offset)
    if may_sign and opened["obligation"] and "next_offset" not in part:
        if parts.lead_to(offset):
            await call.answer_of(agent.OPEN_MESSAGE, message_id=opened["message_id"])
        else:
            part["not_signed"] = "You skipped a part, so this signs nothing. Start at 0, and follow next_offset."
    return shortened(part, _BY_OPENING_FIELD, whole=parts.whole)


# The tools whose answer to a model is more than the operation's own, shortened.
_ANSWERS: dict[Operation[Any, Any], Callable[[Call], Awaitable[Json]]] = {
    agent.DESCRIBE: _describe,
    agent.SEND: partial(_plain, view=brief.sent, way_on=f"{_BY_COMMITMENTS} {_BY_OPENING}"),
    agent.OPEN_MESSAGE: _open_message,
    agent.LIST_MAIL: _list_mail,
    agent.LIST_OBLIGATIONS: _list_obligations,
    agent.COMPLETE: partial(_plain, view=brief.ended, way_on=_BY_COMMITMENTS),
    agent.REVISE: partial(_plain, view=brief.ended, way_on=_BY_COMMITMENTS),
    agent.CLAIM: _claim,
    agent.RESERVE: partial(_plain, view=brief.reserved, way_on="The call took effect for every path, listed or not."),
    agent.GET_BLOB: file_answers.get_blob,
    agent.READ_MEMORY: file_answers.read_memory,
}
