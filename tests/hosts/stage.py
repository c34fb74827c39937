"""One host's scratch home and project, with an agent in a real mailbox, and what a person would do there."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from scripted_model import ScriptedModel

from waypost.cli.owner.owner_access import ON_SERVER
from waypost.client import OwnerClient
from waypost.client.profiles import read_profile
from waypost.contract import permission_text

WAYPOST = str(Path(sys.executable).with_name("waypost"))
PATIENCE_SECONDS = 120


class Stage:
    def __init__(self, host, folder, home=None):
        """With another stage's `home`, it has a model and a terminal of its own, but no agent yet."""
        self.host, self.folder, self.name = host, folder, folder.name
        self.home, self.project = home or folder / "home", folder / "the project"
        self.project.mkdir(parents=True)
        self.home.mkdir(exist_ok=True)
        self.model = ScriptedModel()
        self.environment = {**os.environ, "HOME": str(self.home), "TMUX_TMPDIR": str(folder)}
        self.log = (folder / "log").open("a")
        self.started = []
        url, secret, _ = ON_SERVER.server()
        self.admin = OwnerClient(url, secret)
        self.owner = self.admin.as_actor()
        if home is None and host:
            for name in (self.name, f"asks-{self.name}"):
                self.run(WAYPOST, "agent", "add", name, "--preset", "teammate", "--no-team")
            self.agent, self.asker = read_profile(self.name).client(), read_profile(f"asks-{self.name}").client()

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *command, **variables):
        """Run a program to its end, and return all that it printed."""
        ended = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment | {"PWD": str(self.project)} | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert ended.returncode == 0, f"{command} ended with {ended.returncode}: {ended.stdout}"
        return ended.stdout

    def connect(self, *options):
        self.run(WAYPOST, "connect", self.host, "--install", "--approve", "--profile", self.name, *options)

    def listen(self, *options):
        self.stop_listening()
        self.start(WAYPOST, "listen", "--profile", self.name, *options)

    def start(self, *command):
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
        self.started.append(subprocess.Popen(command, cwd=self.project, env=self.environment, **streams))
        return self.started[-1]

    def stop_listening(self):
        while self.started:
            self.started[-1].terminate()
            self.started.pop().wait()

    def open_terminal(self, *command):
        self.run("tmux", "new-session", "-d", "-s", "agent", "-x", "160", "-y", "50", *command)

    def close_terminal(self):
        subprocess.run(["tmux", "kill-server"], env=self.environment, capture_output=True)

    def kill_host(self):
        os.kill(int(self.run("tmux", "display-message", "-p", "-t", "agent", "#{pane_pid}")), signal.SIGKILL)

    def screen(self):
        command = ["tmux", "capture-pane", "-p", "-t", "agent"]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def when_shown(self, text, *keys):
        self.wait_until(f"{text!r} is on the screen", lambda: text in self.screen())
        self.type(*keys)

    def type(self, *keys):
        for key in keys:
            # As a person types: a terminal program takes a quick Enter for part of a paste.
            time.sleep(1)
            self.run("tmux", "send-keys", "-t", "agent", key)

    def wait_until(self, what, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"Waited in vain until {what}.\n{self.screen()}"
            time.sleep(0.3)

    def wait_until_idle(self):
        def model_is_left_alone():
            calls = len(self.model.requests)
            time.sleep(4)
            return calls == len(self.model.requests)

        self.wait_until("the host is idle", model_is_left_alone)

    def expect_sends(self, count):
        self.wait_until("the model has sent", lambda: len(self.agent.list_mail(box="sent").items) == count)
        self.wait_until_idle()

    def send(self):
        self.words = f"Words for {self.host} at {time.time()}"
        return self.asker.send([self.name], subject="For you", body=self.words).message_id

    def expect_opened(self, message_id, *, woken_by, asker=None):
        def obligation():
            return (asker or self.asker).list_obligations(message_id=message_id).items[0]

        def wake():
            last = obligation().last_wake
            return last and (last.adapter, last.outcome)

        self.wait_until("the message is READ", lambda: obligation().state == "READ")
        self.wait_until("the model has seen its words", lambda: self.model.has_seen(self.words))
        self.wait_until(f"the wake is by {woken_by}", lambda: wake() == (woken_by and (woken_by, "ran")))
        self.wait_until_idle()

    def expect_wake(self, adapter):
        self.expect_opened(self.send(), woken_by=adapter)

    def expect_another_turn(self, *command):
        sent = []
        self.model.during_next_turn.append(lambda: sent.append(self.send()))
        self.run(*command)
        self.expect_opened(sent[0], woken_by=f"{self.host} hook")
        return "mail that comes during a turn gives it another"

    def expect_request(self, command):
        """The id of the one open permission request, which must show this command and this folder."""
        self.wait_until("the owner is asked", lambda: self.admin.list_conversations("permissions").items)
        [request] = self.admin.list_conversations("permissions").items
        shown = permission_text.read(self.admin.inspect_message(request.start_id).body.text)
        assert (shown.input["command"], shown.folder) == (command, str(self.project)), shown
        return request.start_id

    def answer(self, request_id, option, note=None):
        self.owner.send(in_reply_to=request_id, body=option, note=note)

    def expect_withdrawn(self, request_id):
        """By its host's side, and not by the server for want of a renewal."""

        def obligation():
            return self.admin.inspect_message(request_id).obligations[0]

        self.wait_until("the request has ended", lambda: obligation().status != "open")
        assert (obligation().status, obligation().note) == ("cancelled", "Its host no longer waits for this.")

    def slow_the_bridge(self, settings_name):
        """As on a busy machine."""
        slow, settings = self.home / "slow-waypost", self.project / settings_name
        slow.write_text(f'#!/bin/sh\nsleep 3\nexec {shlex.quote(WAYPOST)} "$@"\n')
        slow.chmod(0o755)
        settings.write_text(settings.read_text().replace(WAYPOST, str(slow)))

    def forget_project_settings(self):
        shutil.rmtree(self.project)
        self.project.mkdir()

    def close(self):
        self.stop_listening()
        self.close_terminal()
        self.model.shutdown()
