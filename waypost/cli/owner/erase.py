"""`erase`: for a secret that should never have been sent."""

from typing import Annotated, Any

from cyclopts import Parameter

from waypost.cli.errors import UsageError
from waypost.cli.inputs import confirmed
from waypost.cli.output import count, file_size, one_line, say, show_json
from waypost.cli.owner.owner_access import IN_SPACE, InSpace
from waypost.client.connection import every
from waypost.client.errors import LocalError
from waypost.client.owner import OwnerClient
from waypost.contract.errors import Code, WaypostError, not_found
from waypost.contract.reservations import normal_path


def erase(
    id_: Annotated[str | None, Parameter(name="ID")] = None,
    /,
    *,
    reason: str,
    reserved_path: str | None = None,
    with_paths: bool = False,
    yes: Annotated[bool, Parameter(alias="-y")] = False,
    options: InSpace = IN_SPACE,
) -> None:
    """Erase one message's, file's or wake's content for good, after asking. Ids, receipts and an audit entry stay.

    Args:
        id_: The message's, the file's or the wake's id.
        reason: Why, for the audit log. Don't repeat the secret here.
        reserved_path: In place of an id: erase the reservations of this path, as the board shows it.
        with_paths: Also erase the path of each memory item that holds the file.
        yes: Don't ask.
    """
    if bool(id_) == bool(reserved_path):
        raise UsageError("Give an ID or --reserved-path, and not both.")
    with options.owner() as owner:
        field, what = _identify(owner, id_) if id_ else ("reserved_path", _reservations_of(owner, reserved_path or ""))
        target: dict[str, Any] = {field: id_ or reserved_path}
        if not yes and not confirmed(one_line(f"Erase the content of {what}? This can't be undone.")):
            raise LocalError("Nothing was erased. Answer y, or add --yes.")
        erased = owner.erase(reason, with_paths=with_paths, **target)
    if options.json:
        return show_json(erased)
    if reserved_path:
        return say(f"Erased {what}, and all that had ended. {erased.note}")
    wakes = f", with the text of {count(len(erased.wake_ids), 'wake')}" if erased.wake_ids else ""
    say(
        f"Erased {count(len(erased.message_ids), 'message')} and {count(len(erased.blob_ids), 'file')}{wakes}. "
        f"{erased.note}"
    )


def _reservations_of(owner: OwnerClient, path: str) -> str:
    """Counted, so that a mistyped path does not pass for an erased one."""
    with owner.as_actor() as client:
        paths = [held.path.rstrip("/") for held in every(client.list_reservations)]
    return f"{count(paths.count(normal_path(path).rstrip('/')), 'reservation')} of that path"


def _identify(owner: OwnerClient, id_: str) -> tuple[str, str]:
    """The request's field for this id, and words that let the owner recognise the thing."""
    if id_.startswith("wak_"):
        return "wake_id", f"the wake {id_}"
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
        if refusal.code != Code.NOT_FOUND:
            raise
    if id_.startswith("blb_"):
        # An upload that was never sealed has no preview, nor has a file that is being erased again.
        return "blob_id", f"the file {id_}"
    raise not_found("message or file in this Space")
