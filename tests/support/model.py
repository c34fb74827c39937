"""Reading on as a model does, at /mcp."""

import json

MOST_BYTES = 10_000


def size(data):
    """Of the answer with this data, as a model gets it."""
    return len(json.dumps({"ok": True, "data": data}, default=vars, ensure_ascii=False, separators=(",", ":")).encode())


def parts_of(agent, message, first=None):
    yield (part := first or agent.open(message))
    while "next_offset" in part:
        yield (part := agent.open(message, offset=part.next_offset))


def field_of(agent, operation, field, /, **fields):
    """All of a shortened field: a list's members, or else text."""
    parts = [agent.call(operation, field=field, **fields)]
    while "next_offset" in parts[-1]:
        parts.append(agent.call(operation, field=field, **fields | {"offset": parts[-1].next_offset}))
    assert max(map(size, parts)) < MOST_BYTES
    if "items" in parts[0]:
        return [member for part in parts for member in part.items]
    return "".join(part.text_part for part in parts)
