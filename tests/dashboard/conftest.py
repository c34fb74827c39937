"""Chromium on a real server. Any console error, CSP report or request to another host fails the test."""

import re
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.process import ServerProcess
from waypost.server.build import build_if_stale

OWN_HOSTS = ("127.0.0.1", "localhost")
PATIENCE_MS = 30_000
# A toast would hide after a few seconds, which a busy machine can spend before the test looks.
TOASTS_STAY = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync('.toast { animation-play-state: paused !important }');
    document.adoptedStyleSheets = [sheet];
}"""
# Chromium logs this if a page says anything just as its socket closes, as at the end of any sign-in.
SOCKET_IS_CLOSING = "WebSocket is already in CLOSING or CLOSED state"

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    only_this_machine = "MAP * ~NOTFOUND, " + ", ".join(f"EXCLUDE {host}" for host in OWN_HOSTS)
    return browser_type_launch_args | {
        # The shell has no windows or toolbars to draw, and takes half the time. With neither, Playwright uses its own.
        "executable_path": shutil.which("chromium-headless-shell") or shutil.which("chromium"),
        "args": ["--disable-background-networking", f"--host-resolver-rules={only_this_machine}"],
    }


@pytest.fixture(scope="session")
def frontend():
    build_if_stale()


@pytest.fixture(scope="session")
def site(frontend, tmp_path_factory):
    """The shared server. Keep tests apart by Space, or override this with `start_site`."""
    with ServerProcess(tmp_path_factory.mktemp("site"), fresh=True, send_limit_per_hour=0) as server:
        yield server


@pytest.fixture
def start_site(frontend, tmp_path_factory):
    """For a test that needs its own settings, an empty store, or to end every sign-in."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(ServerProcess(tmp_path_factory.mktemp("site"), **settings))


class Faults:
    def __init__(self):
        self.seen = []
        self._allowed = [SOCKET_IS_CLOSING]

    def allow(self, pattern):
        """For a fault that the test causes on purpose."""
        self._allowed.append(pattern)

    def watch(self, context):
        # Chromium reports each breach of the policy as a console error.
        context.on("console", lambda message: message.type == "error" and self.seen.append(message.text))
        context.on("weberror", lambda error: self.seen.append(str(error.error)))
        context.on("request", lambda request: self._check_host(request.url))
        context.on("page", lambda page: page.on("websocket", lambda socket: self._check_host(socket.url)))

    def _check_host(self, url):
        if urlsplit(url).hostname not in (*OWN_HOSTS, None):
            self.seen.append(f"a request to {url}")

    def unexpected(self):
        return [fault for fault in self.seen if not any(re.search(pattern, fault) for pattern in self._allowed)]


@pytest.fixture
def faults():
    return Faults()


@pytest.fixture
def open_browser(new_context, faults):
    """`open_browser(site, locale="zh-CN")` gives a blank page in a browser of its own, signed in unless told."""

    def open_browser(server, *, signed_in=True, **options):
        context = new_context(**{"base_url": server.url, "locale": "en-US"} | options)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(TOASTS_STAY)
        faults.watch(context)
        if signed_in:
            # Playwright would keep the connection for the next test, and might use it just as the server drops it.
            once = {"connection": "close"}
            assert context.request.post("/admin/session", data={"admin_secret": server.secret}, headers=once).ok
        return context.new_page()

    yield open_browser
    assert faults.unexpected() == []


@pytest.fixture
def page(open_browser, site):
    """Signed in, and not yet anywhere: `page.goto("/agents")`."""
    return open_browser(site)


@pytest.fixture
def visitor(open_browser, site):
    return open_browser(site, signed_in=False)
