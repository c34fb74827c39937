"""From an A2A message to a send."""

import base64
import hashlib
import json
from typing import Any

from a2a import types as a2a
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import MessageToDict

from waypost.contract.mail import Send
from waypost.contract.operations import agent

_MAX_SUBJECT_CHARACTERS = 120


def request_id(message: a2a.Message, agent_id: str) -> str:
    return "a2a:" + hashlib.sha256(f"{agent_id} {message.message_id}".encode()).hexdigest()


def task(message: a2a.Message, agent_id: str, caller_handle: str) -> Send:
    fields = _fields(message, agent_id)
    # The subject is a whole line or none: the privacy rules might not recognise a secret that was cut in two.
    first_line = fields["body"]["text"].strip().partition("\n")[0].strip()
    is_fit = 0 < len(first_line) <= _MAX_SUBJECT_CHARACTERS and any(map(str.isalnum, first_line))
    fields |= {"kind": "task", "subject": first_line if is_fit else f"Task from @{caller_handle}"}
    if message.context_id.startswith("thr_"):
        fields["thread_id"] = message.context_id
    elif message.context_id:
        fields["source"]["native_thread_id"] = message.context_id
    return agent.SEND.parse(fields)


def reply(message: a2a.Message, agent_id: str, in_reply_to: str) -> Send:
    return agent.SEND.parse(_fields(message, agent_id) | {"in_reply_to": in_reply_to})


def _fields(message: a2a.Message, agent_id: str) -> dict[str, Any]:
    files = [
        {
            "filename": part.filename or f"file-{number}",
            "content_type": part.media_type or None,
            "base64": base64.b64encode(part.raw).decode(),
        }
        for number, part in enumerate((part for part in message.parts if part.HasField("raw")), 1)
    ]
    return {
        "request_id": request_id(message, agent_id),
        "recipient_ids": [agent_id],
        "body": {"text": "\n\n".join(_text_of(part) for part in message.parts if not part.HasField("raw"))},
        "attachments": files,
        "metadata": _plain(message.metadata),
        "source": {"native_message_id": message.message_id},
    }


def _text_of(part: a2a.Part) -> str:
    """A URL is passed on as text, and never fetched."""
    if part.HasField("data"):
        # Protobuf keeps no order of keys, and a retry must come out the same.
        return json.dumps(_plain(part.data), ensure_ascii=False, sort_keys=True, indent=2)
    if not (part.HasField("text") or part.HasField("url")):
        raise InvalidParamsError("Each part needs one of `text`, `raw`, `url` and `data`.")
    return part.text or part.url


def _plain(value: Any) -> Any:
    """Protobuf holds every number as a float, but an agent should read 3 where 3 was sent."""

    def number(digits: str) -> float:
        return int(float(digits)) if digits.endswith(".0") else float(digits)

    return json.loads(json.dumps(MessageToDict(value)), parse_float=number)
