"""Event handlers that change something: a refusal is shown, and a success refreshes the page."""

import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import reflex as rx

from waypost.contract.errors import Code, WaypostError
from waypost.reflex_internals import FormData
from waypost.state.display import Problem
from waypost.state.frame import Frame

State = TypeVar("State", bound=Frame)

# The service stores these refusals, and answers a retry with them. So after one, the form needs a new `request_id`.
_RECORDED = (Code.PRIVACY_BLOCKED, Code.REVISION_CONFLICT)


class Form:
    """What a form sent. Its hidden `form_id` stays the same until it succeeds, and so does `request_id`."""

    def __init__(self, fields: FormData[str, str]) -> None:
        self._fields = fields
        self.request_id = hashlib.sha256(json.dumps(fields.multi_items()).encode()).hexdigest()[:32]

    def __getitem__(self, name: str) -> str:
        return self._fields.get(name, "")

    def all(self, name: str) -> list[str]:
        return self._fields.getlist(name)

    def optional(self, name: str) -> str | None:
        return self[name].strip() or None

    def number(self, name: str) -> int | None:
        return int(self[name]) if self[name] else None


@asynccontextmanager
async def submitting(state: Frame) -> AsyncIterator[None]:
    """What surrounds every `submission`. A handler that yields, to show its progress, uses this itself."""
    state.problem, state.toast = Problem(), ""
    try:
        yield
    except WaypostError as refusal:
        state.problem = state._presenter().problem(refusal)
        if refusal.code in _RECORDED:
            state._renew_form_id()
    else:
        state._renew_form_id()
        await state._refresh_views()


def submission(handler: Callable[[State, Form], Awaitable[Any]]) -> Any:
    """Make `handler(self, form)` the event that a `components.forms.form` submits to."""

    async def submit(self: State, fields: FormData[str, str]) -> Any:
        async with submitting(self):
            return await handler(self, Form(fields))

    submit.__name__, submit.__qualname__ = handler.__name__, handler.__qualname__
    return rx.event(submit)
