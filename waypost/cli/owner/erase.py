"""`erase`: for a secret that should never have been sent."""

from typing import Annotated

from cyclopts import Parameter

from waypost.cli.inputs import confirmed
from waypost.cli.output import count, file_size, one_line, say, show_json
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.contract.errors import Code, WaypostError, not_found


def erase(
    id_: Annotated[str, Parameter(name="ID")],
    /,
    *,
    reason: str,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Erase one message's or file's content for good, after asking. Ids, receipts and an audit entry stay.

    Args:
        id_: The message's or the file's id.
        reason: Why, for the audit log. Don't repeat the secret here.
        yes: Don't ask.
    """
    with options.owner() as owner:
        field, what = _identify(owner, id_)
        if not yes and not confirmed(one_line(f"Erase the content of {what}? This can't be undone.")):
            raise LocalError("Nothing was erased. Answer y, or add --yes.")
        erased = owner.erase(reason, **{field: id_})
    if options.json:
        return show_json(erased)
    say(f"Erased {count(len(erased.message_ids), 'message')} and {count(len(erased.blob_ids), 'file')}. {erased.note}")


def _identify(owner: OwnerClient, id_: str) -> tuple[str, str]:
    """The request's field for this id, and words that let the owner recognise the thing."""
    try:
        message = owner.inspect_message(id_)
        return "message_id", f'the message "{message.subject}", with {count(len(message.attachments), "attachment")}'
    except WaypostError as refusal:
        if refusal.code != Code.NOT_FOUND:
            raise
    try:
        blob = owner.preview_blob(id_)
        return "blob_id", f'the file "{blob.filename or id_}" ({file_size(blob.size_bytes)})'
    except WaypostError as refusal:
        raise not_found("message or file in this Space") if refusal.code == Code.NOT_FOUND else refusal from None
