"""The hosts here are stand-ins that answer as the real ones were seen to; tests/hosts tries the real ones."""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.engines import require
from tests.support.process import wait_until
from waypost.client.listener.adapters import Adapters, WakeChoice
from waypost.client.listener.conversation import Conversation, note_conversation
from waypost.client.listener.notice import Notice
from waypost.client.listener.store import Store
from waypost.client.listener.waking import WakeFailed
from waypost.client.profiles import Profile

NOTICE = Notice(2, 1)
STAND_IN = """#!/bin/sh
echo "${PWD##*/}: $*" >> "$HOME/calls"
case "$*" in *resume*) [ -z "$COMPLAINT" ] || { echo "$COMPLAINT" >&2; exit 1; } ;; esac
"""
EXEC = "exec --skip-git-repo-check -c mcp_optional_startup_grace_ms=30000 --cd FOLDER"


@pytest.fixture
def profile(dead_url):
    return Profile("bob", dead_url, "wp_token")


@pytest.fixture
def wake(profile):
    return lambda *choice: Adapters(profile, WakeChoice(*choice), print).chosen().run(NOTICE)


@pytest.fixture
def in_conversation(profile, tmp_path):
    (project := tmp_path / "project").mkdir()
    with Store(profile.state_dir()) as store:
        for host in ("claude-code", "codex", "opencode"):
            note_conversation(store, host, Conversation("c1", str(project)))
    return project


@pytest.mark.parametrize(
    ("adapter", "complaint", "calls"),
    [
        ("claude", "", ["-p --resume c1"]),
        ("claude", "No conversation found with session ID: c1", ["-p --resume c1", "-p"]),
        ("codex", "", [f"{EXEC} resume c1"]),
        ("codex", "thread c1 already has an active writer", [f"{EXEC} resume c1", "queue --thread c1 --message"]),
        ("codex", "no rollout found for thread id c1", [f"{EXEC} resume c1", EXEC]),
    ],
)
def test_a_host_is_woken_in_its_conversation_and_folder(
    adapter, complaint, calls, wake, in_conversation, home, monkeypatch
):
    (home / adapter).write_text(STAND_IN)
    (home / adapter).chmod(0o755)
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("COMPLAINT", complaint)
    wake(adapter)
    assert (home / "calls").read_text().replace(str(in_conversation), "FOLDER").splitlines() == [
        f"project: {call} {NOTICE.text}" for call in calls
    ]


def test_a_host_that_is_not_installed_is_a_failed_wake(wake, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(WakeFailed, match="claude couldn't be started"):
        wake("claude")


def test_a_command_that_leaves_work_in_the_background_ends_its_wake(wake, home):
    wake("command", "(until test -e ~/go; do sleep 0.05; done; touch ~/done) &")
    (home / "go").touch()
    wait_until((home / "done").exists)


@pytest.mark.parametrize(("sessions", "session"), [([{"id": "latest"}], "latest"), ([], "new")])
def test_opencode_is_prompted_in_the_projects_latest_session(sessions, session, wake, in_conversation):
    posts = []

    class OpenCode(BaseHTTPRequestHandler):
        def do_GET(self, answer=sessions):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def do_POST(self):
            url = urlsplit(self.path)
            posts.append(
                (url.path, parse_qs(url.query), json.loads(self.rfile.read(int(self.headers["content-length"]))))
            )
            self.do_GET({"id": "new"})

    with HTTPServer(("127.0.0.1", 0), OpenCode) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        wake("opencode", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    prompt = {"parts": [{"type": "text", "text": NOTICE.text}]}
    assert posts[-1] == (f"/session/{session}/prompt_async", {"directory": [str(in_conversation)]}, prompt)


def test_opencode_that_isnt_serving_is_a_failed_wake_with_advice(wake, dead_url):
    with pytest.raises(WakeFailed) as failure:
        wake("opencode", dead_url)
    assert "--port" in failure.value.advice


@pytest.fixture
def pane(monkeypatch, home):
    """Opens the pane `agent` in a tmux server of the test's own, and waits until its program has started."""
    require(shutil.which("tmux"), "tmux is not installed")

    def open_pane(*command):
        subprocess.run(["tmux", "new-session", "-d", "-s", "agent", "-x", "60", "-c", home, *command], check=True)
        wait_until((home / "heard").exists)

    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as sockets:
        monkeypatch.setenv("TMUX_TMPDIR", sockets)
        yield open_pane
        subprocess.run(["tmux", "kill-server"], capture_output=True)


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["plain", "wrapped in a shell"])
def test_tmux_enters_the_notice_at_the_agents_prompt(wrapper, wake, pane, home):
    pane(*wrapper, sys.executable, "-c", "heard = open('heard', 'w', 1)\nwhile True: print(input(), file=heard)")
    wake("tmux", "agent")
    wake("tmux", "agent")
    wait_until(lambda: (home / "heard").read_text().splitlines() == [NOTICE.text] * 2)


@pytest.mark.slow
def test_tmux_presses_no_enter_at_a_question_that_takes_no_text(wake, pane, home):
    question = "import os, tty\ntty.setraw(0)\nheard = open('heard', 'wb', 0)\nwhile True: heard.write(os.read(0, 999))"
    pane(sys.executable, "-c", question)
    with pytest.raises(WakeFailed, match="didn't take the notice"):
        wake("tmux", "agent")
    assert wait_until((home / "heard").read_bytes) == NOTICE.text.encode()


def test_tmux_types_into_no_shell_no_pane_that_was_not_named_and_none_being_scrolled(wake, pane):
    pane("sh", "-c", ": > heard; read line")
    with pytest.raises(WakeFailed, match="shows a shell"):
        wake("tmux", "agent")
    with pytest.raises(WakeFailed, match="tmux ended with status 1"):
        wake("tmux", "agent:7.7")
    subprocess.run(["tmux", "copy-mode", "-t", "agent"], check=True)
    with pytest.raises(WakeFailed, match="scrolling"):
        wake("tmux", "agent")
