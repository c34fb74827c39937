"""A tab's drafts, in its session storage. Each change is stored at once, without the server.

A draft holds its `request_id`, its form's `fields`, whom it is `to`, its `files`, the `upload` that it waits for, and
its `stage`:

    ""         being written
    sending    Send was pressed. The outbox sends it on each connection until it has an answer to that `press`.
    held       It was changed or stopped while sending, so the outbox only asks whether it had got through.
    overtaken  It had. What is left is a new draft, with a link to what was sent.

It also holds the way back to it: what it is `about`, the `href` of its page, its `dialog` and `dialog_subject`, whether
that dialog `is_open`, and the `caret` while one of its fields has the keyboard.
"""

from collections.abc import Callable
from typing import Any

import reflex as rx
from reflex.vars import FunctionVar

from waypost.components.drafts.expressions import NOTHING, call, fields_of, function, handler, member, merged, or_else
from waypost.reflex_internals import new_uuid, use_hook
from waypost.state.frame import DRAFTS_KEY, Frame
from waypost.state.mail.drafts import DraftKind

_STORAGE: Any = use_hook("use-session-storage-state@19.0.1", "default", DRAFTS_KEY).to(list)
# False if the browser's storage is full or forbidden. The drafts then last only as long as the page.
IS_PERSISTENT = member(_STORAGE[2], "isPersistent").to(bool)
# It changes with each reload, restart and cut line.
CONNECTION_ID = rx.State.router.session.session_id


def own_drafts() -> Any:
    stored = call(rx.Var("Object"), "values", or_else(_STORAGE[0], {})).to(list[dict[str, Any]])
    return stored.filter(lambda draft: draft["author"] == Frame.viewer_id)


def values_in(fields: Any, name: str) -> Any:
    return fields.to(list[list[str]]).filter(lambda pair: pair[0] == name).map(lambda pair: pair[1]).to(list[str])


def typed_in(draft: Any, name: str) -> Any:
    """What a stored draft has in one text field."""
    return values_in(or_else(draft["fields"], []), name).join("")


def rewrite(name: Any, change: Callable[[Any], Any]) -> Any:
    """Store what `change` makes of a draft as it is at that moment."""
    rewritten = function(lambda drafts: merged(drafts, {name.to(str): change(member(drafts, name).to(dict))}))
    return _STORAGE[1].to(FunctionVar).call(rewritten)


def amend(name: Any, **parts: Any) -> Any:
    """Change parts that are not sent. It neither starts a draft nor takes one back."""
    return rewrite(name, lambda draft: rx.cond(draft.is_none(), NOTHING, merged(draft, parts)))


class Draft:
    """The viewer's draft of one kind, about one thing."""

    def __init__(self, kind: DraftKind, about: Any) -> None:
        self.name: Any = rx.Var.create(f"{Frame.viewer_id}:{kind.name}:{about}")
        self._identity = {"name": self.name, "author": Frame.viewer_id, "kind": kind.name, "about": about}
        self.exists = member(_STORAGE[0], self.name).is_not_none()
        self.stage = self.part("stage", "").to(str)
        self.is_sending = self.stage == "sending"
        self.is_uploading = self.part("upload", {}).to(dict)["is_under_way"].bool()

    def part(self, name: str, default: Any) -> Any:
        return or_else(member(_STORAGE[0], self.name, name), default)

    def values(self, field: str) -> Any:
        return values_in(self.part("fields", []), field)

    def value(self, field: str, default: Any = "") -> Any:
        return or_else(call(self.values(field), "at", 0), default).to(str)

    def text(self, field: str) -> dict[str, Any]:
        """The props that tie an input, a text area or a select to the draft."""
        on_blur = handler(lambda _: amend(self.name, caret=NOTHING))
        return {"name": field, "value": self.value(field), "on_change": self._keep_form(), "on_blur": on_blur}

    def tick(self, is_checked: Any) -> dict[str, Any]:
        """The same for a checkbox or a radio button."""
        return {"checked": is_checked, "on_change": self._keep_form()}

    def _keep_form(self) -> Any:
        def keep(event: Any) -> Any:
            control = member(event, "target").to(dict)
            caret = {"field": control["name"], "at": control["selectionEnd"], "connection": CONNECTION_ID}
            is_text = control["selectionEnd"].is_not_none()
            return self.edit(fields=fields_of(control["form"]), caret=rx.cond(is_text, caret, NOTHING))

        return handler(keep)

    def _changed(self, draft: Any, changes: dict[str, Any]) -> Any:
        place = {
            "href": Frame.loaded,
            "dialog": Frame.dialog,
            "dialog_subject": Frame.dialog_subject,
            "is_open": Frame.dialog != "",
        }
        return merged(self._identity, {"request_id": new_uuid.call(), "stage": ""}, draft, place, changes)

    def edit(self, **parts: Any) -> Any:
        """A draft that is changed while it waits to go is taken back: half a correction must not be sent."""

        def edited(draft: Any) -> Any:
            stage = rx.cond(draft["stage"] == "sending", "held", or_else(draft["stage"], ""))
            return self._changed(draft, parts | {"stage": stage, "press": ""})

        return rewrite(self.name, edited)

    def send(self, submit_event: Any) -> Any:
        fields = fields_of(member(submit_event, "target"), member(submit_event, "nativeEvent", "submitter"))
        pressed = {"fields": fields, "stage": "sending", "press": new_uuid.call(), "upload": NOTHING}
        return rewrite(
            self.name, lambda draft: rx.cond(draft["stage"] == "sending", draft, self._changed(draft, pressed))
        )

    def discard(self) -> Any:
        return rewrite(self.name, lambda _: NOTHING)
