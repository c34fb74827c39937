"""Reflex's configuration, the same in a checkout and in an installed wheel."""

import reflex as rx

from waypost.reflex_internals import IN_MEMORY
from waypost.server.plugins import AnyHttpsPort, HeadersForNginx, OneOriginInDevelopment

config = rx.Config(
    app_name="waypost",
    backend_host="127.0.0.1",
    # The default reflects any Origin, with credentials.
    cors_allowed_origins=[],
    # The default pickles every tab's mail to disk.
    state_manager_mode=IN_MEMORY,
    telemetry_enabled=False,
    show_built_with_reflex=False,
    plugins=[OneOriginInDevelopment(), AnyHttpsPort(), HeadersForNginx()],
    disable_plugins=[rx.plugins.SitemapPlugin],
)
