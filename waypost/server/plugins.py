"""Reflex plugins that give the dev server and `reflex export` what `waypost serve` has by itself."""

from pathlib import Path
from typing import Any

import reflex as rx

from waypost import reflex_internals
from waypost.api.page_policy import page_headers

BACKEND_PATHS = (
    r"^/(v0|admin|mcp|a2a|oauth|\.well-known|health|ready|metrics|client|openapi\.json|_event|_upload)([/?]|$)"
)
NGINX_HEADERS = "headers.nginx.conf"


def dev_server_port() -> int | None:
    """Vite's port, if `reflex run` starts Vite."""
    return rx.config.get_config().frontend_port if reflex_internals.runs_vite() else None


class OneOriginInDevelopment(rx.plugins.Plugin):
    """Vite passes the backend's paths on, so that the form, downloads and uploads need no CORS."""

    def pre_compile(self, **context: Any) -> None:
        if dev_server_port():
            config = rx.config.get_config()
            backend = {"target": f"http://{config.backend_host}:{config.backend_port}", "ws": True}
            reflex_internals.add_vite_proxy(context, {BACKEND_PATHS: backend})

    def update_env_json(self, **context: Any) -> dict[str, Any] | None:
        if port := dev_server_port():
            return {"EVENT": f"ws://localhost:{port}/_event", "UPLOAD": f"http://localhost:{port}/_upload"}
        return None


class AnyHttpsPort(rx.plugins.Plugin):
    """Over HTTPS, Reflex reads a backend on `localhost` as "this host, port 443". Make it "this host and port"."""

    def pre_compile(self, **context: Any) -> None:
        reflex_internals.keep_port_over_https(context)


class HeadersForNginx(rx.plugins.Plugin):
    """The policy names each build's inline scripts by hash, so each export carries its own, for nginx to include."""

    def post_build(self, **context: Any) -> None:
        pages: Path = context["static_dir"]
        lines = [f'add_header {name} "{value}" always;\n' for name, value in page_headers(pages).items()]
        (pages / NGINX_HEADERS).write_text("".join(lines))
