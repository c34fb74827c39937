"""Takes drafts to the server, and its answers back to them. Every page has it, so leaving a form stops nothing."""

from collections.abc import Callable
from typing import Any

import reflex as rx

from waypost.components.controls import shown_if
from waypost.components.drafts.expressions import (
    NOTHING,
    call,
    form_named,
    function,
    handler,
    in_turn,
    member,
    merged,
    or_else,
)
from waypost.components.drafts.store import CONNECTION_ID, own_drafts, rewrite
from waypost.reflex_internals import new_uuid
from waypost.state.files.uploads import Uploaded, Uploads
from waypost.state.mail.outbox import Answer, Outbox


def on_each_connection(component: rx.Component) -> rx.Component:
    """Mounts it anew when the page has loaded over a new socket. An event that the old one carried may be lost."""
    return shown_if(rx.State.is_hydrated, rx.el.div(component, key=CONNECTION_ID, hidden=True))


def _rewriting(name: Any, change: Callable[[Any], Any]) -> rx.Component:
    # Wait until mounting is over. Before that, this would miss what its siblings store, and overwrite it.
    later = function(lambda: rewrite(name, change))
    return rx.el.span(on_mount=handler(lambda _: call(rx.Var("window"), "queueMicrotask", later)))


@rx.memo
def draft_delivery(draft: rx.Var[dict[str, Any]]) -> rx.Component:
    outgoing: Any = {part: member(draft, part) for part in ("author", "kind", "name", "request_id", "press", "fields")}
    # Without `temporal`, Reflex would queue it while the line is down, and it could no longer be taken back.
    return rx.el.span(on_mount=Outbox.deliver(outgoing).temporal)


@rx.memo
def draft_answer(answer: rx.Var[Answer]) -> rx.Component:
    name, outcome = member(answer, "name"), member(answer, "outcome")
    # Once a reply has gone, its box gives the keyboard back to the inbox's shortcuts.
    focused = call(form_named(name), "querySelector", ":focus")
    cleared = in_turn(call(focused, "blur"), NOTHING)

    def answered(draft: Any) -> Any:
        is_unchanged = draft["press"] == member(answer, "press")
        rest = {"stage": "overtaken", "press": "", "request_id": new_uuid.call(), "sent_href": member(answer, "href")}
        settled = rx.cond(
            outcome == "refused",
            rx.cond(is_unchanged, merged(draft, {"stage": "", "press": ""}), draft),
            rx.cond(is_unchanged & (outcome == "sent"), cleared, merged(draft, rest)),
        )
        return rx.cond(draft["request_id"] == member(answer, "request_id"), settled, draft)

    return _rewriting(name, answered)


@rx.memo
def draft_upload(uploaded: rx.Var[Uploaded]) -> rx.Component:
    missing = member(uploaded, "missing").to(list)

    def attached(draft: Any) -> Any:
        files = call(or_else(draft["files"], []), "concat", member(uploaded, "files"))
        changes = {"files": files, "upload": rx.cond(missing, {"names": missing}, NOTHING)}
        return rx.cond(member(draft, "upload", "id") == member(uploaded, "batch"), merged(draft, changes), draft)

    return _rewriting(member(uploaded, "draft"), attached)


def outbox() -> rx.Component:
    def delivery(draft: Any) -> rx.Component:
        return rx.fragment(draft_delivery(draft=draft), key=f"{draft['request_id']}:{draft['press']}")

    def answer(each: Any) -> rx.Component:
        return rx.fragment(draft_answer(answer=each), key=each.to_string())

    def upload(each: Any) -> rx.Component:
        return rx.fragment(draft_upload(uploaded=each), key=each.to_string())

    unanswered = own_drafts().filter(lambda draft: (draft["stage"] == "sending") | (draft["stage"] == "held"))
    return rx.el.div(
        on_each_connection(rx.foreach(unanswered, delivery)),
        rx.foreach(Outbox.answers, answer),
        rx.foreach(Uploads.finished, upload),
        hidden=True,
    )
