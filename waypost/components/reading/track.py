"""The six-step track of one recipient."""

from typing import Any

import reflex as rx

from waypost.components.controls import avatar, badge, icon, link_button, name_and_handle, shown_if
from waypost.components.dialog import action_button
from waypost.components.files import file_card
from waypost.components.tasks import lease_watch, timed
from waypost.components.wording import ago, t, when
from waypost.state.obligations.tracks import Note, Step, Track


def _step(step: Step) -> rx.Component:
    return rx.el.li(
        rx.el.span(step.label, class_name="step-label"),
        rx.el.small(step.signer, title=step.consumer_id),
        shown_if(step.signed_at, rx.el.small(when(step.signed_at))),
        class_name=rx.cond(step.signed_at, "signed", ""),
        data_state=step.code,
        title=f"{step.code}: {step.meaning}",
    )


def _note(note: Note) -> rx.Component:
    return rx.el.li(rx.el.small(rx.el.bdi(note.who), " · ", when(note.time)), rx.el.blockquote(note.text, dir="auto"))


def _track(track: Track, is_open: Any) -> rx.Component:
    summary = rx.el.summary(
        avatar(track.recipient),
        rx.el.span(name_and_handle(track.recipient), class_name="person"),
        rx.el.span(badge(track.status), badge(track.state), class_name="chips"),
        icon("chevron-right"),
    )
    notes = rx.el.div(
        shown_if(track.expects, rx.el.span(track.expects)),
        rx.foreach(track.remarks, lambda remark: rx.el.span(remark)),
        shown_if(track.lease_ends_at, timed(t("task.lease_ends"), track.lease_ends_at), lease_watch()),
        shown_if(track.due_at, rx.el.span(t("mail.due"), " ", when(track.due_at))),
        shown_if(
            track.silence, rx.el.span(track.silence, " ", shown_if(track.last_receipt_at, ago(track.last_receipt_at)))
        ),
        shown_if(track.wake, rx.el.span(track.wake, " ", ago(track.woken_at))),
        class_name="track-notes",
    )
    result = rx.el.div(
        file_card(track.result),
        rx.el.small(t("track.result"), " SHA-256 ", rx.el.code(track.result.sha256)),
        class_name="result",
    )
    actions = rx.el.div(
        shown_if(track.answer_href, link_button(t("track.see_answer"), track.answer_href, look="small")),
        rx.foreach(track.actions, action_button),
        class_name="actions",
    )
    return rx.el.details(
        summary,
        rx.el.ol(rx.foreach(track.steps, _step), class_name="steps"),
        shown_if(track.notes, rx.el.ul(rx.foreach(track.notes, _note), class_name="notes", aria_label=t("task.notes"))),
        shown_if(track.result.blob_id, result),
        rx.el.div(notes, actions, class_name="track-foot"),
        open=is_open,
        class_name="track",
        key=track.obligation_id,
    )


def tracks(of_message: Any, are_unfolded: Any) -> rx.Component:
    heading = rx.el.header(rx.el.h3(t("track.title")), rx.el.small(t("track.claims")))
    each = rx.foreach(of_message, lambda track: _track(track, are_unfolded))
    return shown_if(of_message, rx.el.section(heading, each, class_name="tracks"))
