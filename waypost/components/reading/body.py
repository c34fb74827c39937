"""A message's text, plain or as Markdown."""

import reflex as rx

from waypost.state.mail.reader import Body
from waypost.state.preferences import Preferences


def message_body(body: Body) -> rx.Component:
    """The HTML is the server's own, from `state/mail/markdown.py`, which escapes all that the sender wrote."""
    return rx.cond(
        (Preferences.body_format == "markdown") & body.html,
        rx.html(rx.Var.create(body.html).to(str), class_name="body markdown", dir="auto"),
        rx.el.div(body.text, class_name="body plain", dir="auto"),
    )
