"""A message's text, plain or as Markdown."""

from typing import Any

import reflex as rx

from waypost.reflex_internals import ErrorBoundary, MemoizationLeaf
from waypost.state.preferences import Preferences


class _Markdown(rx.NoSSRComponent, MemoizationLeaf):
    """With no plugin for raw HTML, markup stays text. It loads only when someone switches to it."""

    library = "react-markdown@10.1.0"
    tag = "ReactMarkdown"
    is_default = True

    components: rx.Var[dict[str, str]]
    remark_plugins: rx.Var[list[Any]]


# An image or a tick box becomes a span, which loads nothing and which the styles label. Headings rank below the page's.
_ELEMENTS = {"img": "span", "input": "span", "h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}


def message_body(text: Any) -> rx.Component:
    plain = rx.el.div(text, class_name="body plain", dir="auto")
    rendered = _Markdown.create(text, components=_ELEMENTS, remark_plugins=[rx.markdown.plugin.gfm])
    # Nesting too deep for the parser falls back to the plain text.
    guarded = ErrorBoundary.create(rendered, fallback_render=rx.el.div(text, class_name="plain"), on_error=rx.noop())
    return rx.cond(Preferences.body_format == "markdown", rx.el.div(guarded, class_name="body markdown"), plain)
