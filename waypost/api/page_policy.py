"""What a browser may do with the dashboard's pages, whichever server sends them."""

import base64
import hashlib
import re
from pathlib import Path

# Stands for the backend's address in a packaged frontend, until a request says what that is.
PLACEHOLDER_ORIGIN = "http://origin.invalid"

_INLINE_SCRIPT = re.compile(rb"<script\b[^>]*>(.*?)</script>", re.DOTALL)


def page_headers(built_pages: Path) -> dict[str, str]:
    policy = [
        "default-src 'none'",
        " ".join(["script-src 'self'", *_inline_script_hashes(built_pages)]),
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data:",
        "font-src 'self' data:",
        "connect-src 'self'",
        "manifest-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
    ]
    return {
        "content-security-policy": "; ".join(policy),
        "x-content-type-options": "nosniff",
        # With `no-referrer`, the sign-in form would send `Origin: null`.
        "referrer-policy": "same-origin",
    }


def _inline_script_hashes(built_pages: Path) -> list[str]:
    scripts = {script for page in built_pages.rglob("*.html") for script in _INLINE_SCRIPT.findall(page.read_bytes())}
    return sorted(
        f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'" for script in scripts if script
    )
