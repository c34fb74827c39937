"""What the server knows of drafts. They live in the browser (components/drafts/), and come here only to be sent."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import reflex as rx

from waypost.contract.errors import Code, WaypostError
from waypost.contract.identity import SubmissionStatus
from waypost.contract.operations import agent
from waypost.contract.operations.operation import Operation
from waypost.state.actions import Form
from waypost.state.frame import DialogState, Frame


class Blank(Exception):
    """A draft lacks something. The argument is the key of the words that say what."""


@dataclass(frozen=True)
class DraftKind:
    name: str
    operation: Operation[Any, Any]
    # The request's fields. They must follow from the form alone, so that a retry is the same request.
    request: Callable[[Form], dict[str, Any]]
    # The key of the words that say that it worked.
    done: Callable[[Form], str] = lambda _: "compose.stored"
    # For what may be sent only once, from whichever draft: the id to send it under, in place of the draft's.
    fixed_id: Callable[[Form], str] | None = None


class DraftDialog(DialogState, mixin=True):
    """A dialog whose form is a draft. The browser closes it, since only it knows whether more was typed meanwhile."""

    sent_draft: rx.Field[str] = rx.field("")


def words(form: Form, name: str) -> str | None:
    """The field as it was typed, unless it is only space."""
    return form[name] if form[name].strip() else None


def try_id(request_id: str, number: int) -> str:
    """The request id of one try. The service repeats a refusal that it has stored, so the next try needs a new id."""
    return f"{request_id}.{number}"


async def recorded_tries(frame: Frame, kind: DraftKind, request_id: str) -> list[SubmissionStatus]:
    """Oldest first. Only the last can have been committed."""
    tries: list[SubmissionStatus] = []
    for number in count():
        asked = {"operation": kind.operation.name, "request_id": try_id(request_id, number)}
        try:
            tries.append(await frame._call(agent.SUBMISSION_STATUS, **asked))
        except WaypostError as refusal:
            if refusal.code is not Code.NOT_FOUND:
                raise
            break
    return tries


def committed(tries: list[SubmissionStatus]) -> SubmissionStatus | None:
    return next((each for each in tries if each.submission_state == "committed"), None)
