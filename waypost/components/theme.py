"""What `rx.App` needs for the dashboard's looks."""

import logging
from typing import Any

import reflex as rx
from reflex.event import EventSpec

from waypost.reflex_internals import ERROR_BOUNDARY_WRAP, ErrorBoundary
from waypost.state.frame import Frame


def _report_fault(exception: Exception) -> EventSpec:
    logging.getLogger(__name__).error("A dashboard event failed", exc_info=exception)
    return Frame.event_handlers["report_fault"]()


def _error_boundary(is_stateful: bool) -> rx.Component:
    apology = rx.el.main(
        rx.el.h1("Something went wrong · 出错了"),
        rx.el.a("Back to the inbox · 返回信箱", href="/", reload_document=True, class_name="button"),
        class_name="empty",
    )
    return ErrorBoundary.create(fallback_render=apology)


APP_OPTIONS: dict[str, Any] = {
    "html_lang": "en",
    "reset_style": False,
    "stylesheets": [
        f"/styles/{name}.css"
        for name in ("base", "controls", "frame", "table", "mail", "drafts", "permission", "pages")
    ],
    "head_components": [rx.el.link(rel="icon", href="/icon.svg", type="image/svg+xml")],
    # Reflex's own toasts and connection banner need `eval`, and speak only English. The frame draws both.
    "toaster": None,
    "app_wraps": {ERROR_BOUNDARY_WRAP: _error_boundary},
    "backend_exception_handler": _report_fault,
}
