"""The dialog that shows one submission."""

import reflex as rx

from waypost.components.controls import code_block, facts, shown_if
from waypost.components.dialog import dialog
from waypost.components.wording import t
from waypost.state.owner_views.submissions import SubmissionDetails


def submission_dialog() -> rx.Component:
    return dialog(
        SubmissionDetails,
        t("submission.title"),
        rx.el.p(SubmissionDetails.explanation),
        facts(SubmissionDetails.facts),
        shown_if(
            SubmissionDetails.answer,
            rx.fragment(rx.el.small(t("submission.answer")), code_block(SubmissionDetails.answer)),
        ),
        wide=True,
    )
