"""Reflex's configuration, the same in a checkout and in an installed wheel."""

import reflex as rx

from waypost.reflex_internals import IN_MEMORY
from waypost.server.plugins import AnyHttpsPort, HeadersForNginx, OneOriginInDevelopment

# So that Reflex's own components, such as `rx.badge` and `rx.table`, suit the dashboard.
_theme = rx.theme(accent_color="indigo", gray_color="slate", has_background=False)

config = rx.Config(
    app_name="waypost",
    backend_host="127.0.0.1",
    # The default reflects any Origin, with credentials.
    cors_allowed_origins=[],
    # The default pickles every tab's mail to disk.
    state_manager_mode=IN_MEMORY,
    telemetry_enabled=False,
    show_built_with_reflex=False,
    plugins=[OneOriginInDevelopment(), AnyHttpsPort(), HeadersForNginx(), rx.plugins.RadixThemesPlugin(theme=_theme)],
    disable_plugins=[rx.plugins.SitemapPlugin],
)
