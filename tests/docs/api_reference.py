"""The tables of docs/api.md, made from the code. `python -m tests.docs.api_reference` rewrites them."""

import inspect
import itertools
from pathlib import Path

from tests.support.wire import OPERATIONS
from waypost.contract import limits
from waypost.contract.errors import Code
from waypost.contract.owner.inspection import Inspect
from waypost.settings import Settings

PAGE = Path(__file__).parents[2] / "docs" / "api.md"
MARK = "<!-- Generated from here on by `python -m tests.docs.api_reference`. -->\n"
# For the limits whose names don't say enough.
LIMIT_NOTES = {
    "max_json_values": "The members of all lists and objects in a request, or in one item of a manifest",
    "max_a2a_json_values": "The same, in an A2A request",
    "max_metadata_keys": "At the top level of one `metadata`",
    "max_list_items": "Any list with no limit of its own",
    "max_url_bytes": "A `source`'s or a webhook's `url`",
    "max_note_bytes": "A note that stays with a task. A reservation's holds 1,024.",
    "max_query_word_repeats": "Uses of one word in a search's phrases. The same term typed twice counts once.",
    "max_query_widened_words": "With more single words, a search takes no other forms or starts of them.",
    "max_searched_file_bytes": "How much of a file's or note's text is searched",
    "max_searched_attachment_bytes": "The same, of one message's attachments together",
    "max_repeated_note_bytes": "In one publication: the searched text of items whose file an earlier item has too",
    "max_manifest_values": "The members of all lists and objects in a manifest",
    "max_header_bytes": "A request's headers and address together",
    "max_form_bytes": "A sign-in or OAuth request",
    "max_silent_seconds": "For a request's headers to arrive, and for each 16 KiB of its body",
    "max_connections": "When they are all taken, one that has long been silent is closed to make room.",
    "max_signed_out_sockets": "Dashboard tabs that are not signed in",
    "max_open_requests": "At once, for each token",
    "max_open_waits": "Of those, waits",
    "max_open_transfers": "Of those, uploads, downloads and bodies over 16 KiB",
    "max_sends_per_hour": "For each Actor, by default",
    "max_write_bytes_per_hour": "For each Actor, by default",
}


def table(heading, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


def route_of(operation):
    return f"`{operation.routes[0].replace('/admin/v0/spaces/{space_id}/', 'S/')}`"


def tool_of(operation):
    return f"**{operation.tool}**" if operation.listed else operation.tool or ""


def scopes_of(operation):
    return " and ".join(operation.scopes) or " or ".join(operation.any_scope) or "any"


def sections():
    routed = sorted((each for each in OPERATIONS.values() if each.routes), key=lambda each: each.name)
    yield "## An agent's operations"
    yield "A tool's name begins with `waypost_`. `GET /health`, `GET /openapi.json` and `GET /client` need no token."
    for_owners = ", ".join(f"`{op.name}`" for op in routed if not op.for_owner and op.role != "member")
    yield f"A token needs only the scope. Under `as-owner`, a [member](people.md) may call all but {for_owners}."
    yield table(
        ["Operation", "HTTP", "Tool", "Scope", "Does"],
        [[op.name, route_of(op), tool_of(op), scopes_of(op), op.summary] for op in routed if not op.for_owner],
    )
    yield "## The owner's operations"
    yield "`S` is `/admin/v0/spaces/{space_id}`. Creations take a `request_id`, and every change is in the audit log."
    yield "The admin secret has every role. A [person](people.md) needs at least the one that is given."
    yield table(["HTTP", "Role", "Does"], [[route_of(op), op.role, op.summary] for op in routed if op.for_owner])
    yield "### Kinds and filters of `inspect`"
    yield inspect.cleandoc(Inspect.__doc__)
    yield "## Errors"
    yield "Those in italics are retryable: send the same request again, after `Retry-After`."
    yield table(
        ["HTTP", "Codes"],
        [
            [str(status), ", ".join(f"*{code}*" if code.retryable else code for code in codes)]
            for status, codes in itertools.groupby(Code, lambda code: code.http_status)
        ],
    )
    yield "## Limits"
    yield "`describe` reports most of these. A longer wait is shortened; anything else past its limit is refused."
    values = {name.lower(): value for name, value in vars(limits).items() if name.startswith(("MAX_", "DEFAULT_"))}
    values["max_sends_per_hour"] = Settings.model_fields["send_limit_per_hour"].default
    values["max_write_bytes_per_hour"] = Settings.model_fields["write_limit_mb_per_hour"].default << 20
    rows = [[f"`{name}`", f"{value:,}", LIMIT_NOTES.get(name, "")] for name, value in values.items()]
    yield table(["Limit", "Value", "Of what"], rows)


def current_page():
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
