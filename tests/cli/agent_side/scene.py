"""A Space of its own with alice and bob, their saved profiles, and the programs that a test starts for them."""

import json
import os
import shlex
import subprocess
import sys

from tests.support import forking
from tests.support.process import WAYPOST, waypost_with
from waypost.client.listener.notice import Notice
from waypost.client.profiles import Profile, read_profile

PATIENCE_SECONDS = 90
STOP = {"hook_event_name": "Stop", "session_id": "session-1"}
OPEN_SESSION = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
# On a loaded machine the hook would rightly give up on a live server, and its silence would then prove nothing.
PATIENT = (
    "from waypost.cli import main; from waypost.client.listener import hook_patience; "
    "hook_patience.ANSWER_SECONDS = 60; main.main()"
)


def quiet_for(seconds):
    """`waypost`, with another pause by which the listener knows that a burst is over."""
    return waypost_with("waypost.client.listener.service", QUIET_SECONDS=seconds)


def notice(unread, owed=0, claimable=0):
    return Notice(unread, owed, claimable).text


def hook(scene, host, *options, event=None, profile="bob", **variables):
    command = [sys.executable, "-c", PATIENT, "hook", host, "--profile", profile, *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = scene.start(*command, variables=variables, **pipes)
    process.stdin.write(json.dumps(event) if event else "")
    process.stdin.close()
    return process


def result(process):
    return process.wait(PATIENCE_SECONDS), process.stdout.read().strip(), process.stderr.read().strip()


def git_project(folder):
    """A repository named `shop` with a second worktree inside it, as Claude Code makes them. Returns both roots."""
    main = folder / "shop"
    (main / "src").mkdir(parents=True)
    commit = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start"]
    for words in (["init"], commit, ["worktree", "add", ".claude/worktrees/fix"]):
        subprocess.run(["git", *words], cwd=main, check=True, capture_output=True)
    return main, main / ".claude/worktrees/fix"


class Host:
    """Speaks to an agent's bridge line by line."""

    def __init__(self, scene, folder=None, profile="bob", program=(WAYPOST,)):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.bridge = scene.start(*program, "mcp", "--profile", profile, folder=folder, **pipes)

    def write(self, line):
        print(line, file=self.bridge.stdin, flush=True)

    def ask(self, tool, request_id=1, **arguments):
        params = {"name": f"waypost_{tool}", "arguments": arguments}
        self.write(json.dumps({"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}))

    def answer(self):
        return json.loads(self.bridge.stdout.readline())

    def data(self):
        return self.answer()["result"]["structuredContent"]["data"]

    def call(self, tool, **arguments):
        self.ask(tool, **arguments)
        return self.data()


class Scene:
    def __init__(self, server, folder):
        self.url, self.folder = server.url, folder
        self.owner = server.owner()
        self.owner.space_id = self.owner.create_space(folder.name).space_id
        self._clients, self._processes = [self.owner], []
        self.alice, self.bob = self.add("alice"), self.add("bob")
        self._wakes = folder / "wakes"
        self._wakes.touch()
        self.note_wake = f"cat >> {shlex.quote(str(self._wakes))}"

    def add(self, name, preset="teammate"):
        agent = self.owner.create_agent(name, preset=preset)
        identity = {key: getattr(agent, key) for key in ("handle", "actor_id", "consumer_id", "token_id")}
        profile = Profile(name, self.url, agent.token, **identity)
        profile.save()
        self._clients.append(profile.client())
        return self._clients[-1]

    def change_profile(self, name="bob", **changes):
        read_profile(name)._replace(**changes).save()

    def rotate_token(self, name="bob", **options):
        issued = self.owner.rotate_token(read_profile(name).token_id, **options)
        self.change_profile(name, token=issued.token, token_id=issued.token_id)

    def send(self, **fields):
        """From alice to bob."""
        return self.alice.send(["bob"], **{"subject": "Plan", "body": "Ready?"} | fields).message_id

    def free_task(self, **fields):
        """From alice to the team."""
        return self.alice.send(["team"], **{"kind": "task", "subject": "Job", "body": "Do it."} | fields).message_id

    def delivery(self, message_id):
        return self.alice.list_obligations(message_id=message_id).items[0]

    def wake_outcome(self, message_id):
        wake = self.delivery(message_id).last_wake
        return wake and wake.outcome

    def wakes(self):
        """The notices that `note_wake` was given."""
        return self._wakes.read_text().splitlines()

    def recorded_wakes(self):
        return [wake.outcome for wake in reversed(self.owner.inspect("wakes").items)]

    def run(self, *words, profile="bob", event=None, **variables):
        return forking.run(
            [WAYPOST, *words, "--profile", profile],
            input=json.dumps(event) if event else "",
            env=os.environ | variables,
            cwd=self.folder,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def start(self, *command, variables=None, folder=None, **streams):
        environment = os.environ | (variables or {})
        process = forking.Popen(command, env=environment, cwd=folder or self.folder, text=True, **streams)
        self._processes.append(process)
        return process

    def listen(self, *options, profile="bob", program=None, **variables):
        """The process has `said()`, for its output so far."""
        log = self.folder / f"listener-{len(self._processes)}.log"
        with log.open("w") as output:
            command = [*(program or quiet_for(0)), "listen", "--profile", profile, *options]
            listener = self.start(*command, variables=variables, stdout=output, stderr=output)
        listener.said = log.read_text
        return listener

    def close(self):
        for process in self._processes:
            with process:
                process.terminate()
        for client in self._clients:
            client.close()
