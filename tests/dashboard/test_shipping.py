"""Waypost installed outside its checkout, and run inside it by `reflex run`."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.metadata import version
from types import SimpleNamespace

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.dashboard.relay import LINE_FAULTS
from tests.dashboard.shipping import exchange_mail, free_port, is_listening
from tests.dashboard.sockets import HYDRATE, Tab
from tests.support.installing import UV, Venv, copy_of_checkout, git_url_of, run
from tests.support.process import ServerProcess, environment, wait_until
from waypost.client import OwnerClient

SECRET = "an-admin-secret-of-32-characters"

pytestmark = [pytest.mark.shipping, pytest.mark.timeout(900)]


@pytest.fixture
def checkout(tmp_path):
    return copy_of_checkout(tmp_path / "checkout")


def wheel_of(checkout):
    """By way of the source archive, so that it is held to be complete too."""
    run(UV, "build", "--quiet", cwd=checkout)
    [wheel] = checkout.glob("dist/*.whl")
    return wheel


@pytest.mark.parametrize("source_of", [wheel_of, git_url_of])
def test_an_installed_waypost_serves_everything_with_no_node(tmp_path, checkout, open_browser, source_of):
    installed = Venv(tmp_path / "installed", source_of(checkout))
    shutil.rmtree(checkout)
    with ServerProcess(
        tmp_path / "data", program=installed.program("waypost"), cwd=tmp_path, PATH="/nowhere"
    ) as server:
        exchange_mail(open_browser(server, signed_in=False), server.url, server.secret)
        assert httpx.post(f"{server.url}/mcp", json={}, timeout=60).status_code == 401
        installed.uv_pip("install", "-r", f"{server.url}/client/requirements.txt")
    either_wheel_outlives_the_other(installed)


def either_wheel_outlives_the_other(both):
    """Part of the test above, because building the full wheel takes a minute."""
    shutil.copytree(both.folder, spare := both.folder.with_name("spare"), symlinks=True, copy_function=os.link)
    assert "--listen" in both.run("waypost", "serve", "--help")
    both.uv_pip("uninstall", "waypost-client")
    assert "--listen" in both.run("python", "-m", "waypost", "serve", "--help")

    shutil.rmtree(both.folder)
    spare.rename(both.folder)
    both.uv_pip("uninstall", "waypost")
    assert "--subject" in both.run("python", "-m", "waypost", "send", "--help")
    assert both.run("python", "-m", "waypost", "--version").strip() == version("waypost")


@contextmanager
def reflex_run(checkout, *flags):
    port = free_port()
    command = [sys.executable, "-m", "reflex", "run", "--backend-port", str(port), *flags]
    variables = environment(data=checkout.parent / "data", admin_secret=SECRET)
    with subprocess.Popen(command, cwd=checkout, env=variables, start_new_session=True) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port), 600)
            url = f"http://127.0.0.1:{port}"
            assert httpx.get(f"{url}/health", timeout=120).is_success
            yield SimpleNamespace(url=url, process=psutil.Process(process.pid))
        finally:
            os.killpg(process.pid, signal.SIGINT)


def listening_addresses(parent):
    for process in [parent, *parent.children(recursive=True)]:
        # The frontend's tools start short-lived helpers.
        with suppress(psutil.NoSuchProcess):
            yield from (each.laddr.ip for each in process.net_connections() if each.status == "LISTEN")


def test_reflex_run_stays_on_loopback_and_reloads_a_changed_page(checkout, open_browser, faults):
    # A hot reload restarts the backend under the open page.
    faults.allow(LINE_FAULTS)
    port = free_port()
    with reflex_run(checkout, "--frontend-port", str(port)) as backend:
        wait_until(lambda: is_listening(port), 300)
        assert set(listening_addresses(backend.process)) == {"127.0.0.1"}

        page = open_browser(SimpleNamespace(url=f"http://localhost:{port}"), signed_in=False)
        exchange_mail(page, backend.url, SECRET)

        page.goto(OwnerClient(backend.url, SECRET).create_sign_in_link().url)
        expect(page.get_by_text("Is it up?")).to_be_visible()

        page.context.clear_cookies()
        page.goto("/login")
        source = checkout / "waypost/pages/identity/doorway.py"
        source.write_text(source.read_text().replace('h1("Waypost")', 'h1("Freshly edited")'))
        expect(page.get_by_text("Freshly edited")).to_be_visible(timeout=120_000)


@pytest.mark.parametrize("mode", ["dev", "prod"])
def test_the_backend_alone_has_the_same_api_and_guard(checkout, mode):
    with reflex_run(checkout, "--backend-only", "--env", mode) as backend:
        assert OwnerClient(backend.url, SECRET).list_spaces().spaces
        assert httpx.get(f"{backend.url}/health", headers={"host": "rebound.example"}, timeout=60).status_code == 403
        assert "make frontend" in httpx.get(backend.url, timeout=60).text
        with Tab(backend) as tab:
            tab.send(HYDRATE)
            tab.hear("_redirect")


def test_reflex_run_on_a_locked_folder_says_so_without_a_traceback(checkout):
    command = [
        sys.executable,
        "-m",
        "reflex",
        "run",
        "--backend-only",
        "--env",
        "prod",
        "--backend-port",
        str(free_port()),
    ]
    with ServerProcess(checkout.parent / "data") as first:
        variables = environment(data=first.folder.path)
        ended = subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True, timeout=300)
    assert "Another Waypost server is using" in ended.stderr
    assert "Traceback" not in ended.stdout + ended.stderr
