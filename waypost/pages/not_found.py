"""What an unknown address shows."""

import reflex as rx

from waypost.components.controls import empty, link_button
from waypost.components.frame import in_space, page
from waypost.components.wording import t
from waypost.state.page import PageState


@page("/404", title=t("common.not_found"), state=PageState, listed=False, role="member")
def not_found() -> rx.Component:
    return empty("signpost", t("common.no_such_page"), link_button(t("nav.inbox"), in_space("/")))
