"""`/dashboard`, where people expect the dashboard to be."""

import reflex as rx


# A page, not a route of the API, so that it also works where another server hosts the pages.
@rx.page(route="/dashboard", title="Waypost", on_load=rx.redirect("/", replace=True))
def dashboard() -> rx.Component:
    return rx.fragment()
