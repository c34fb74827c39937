"""A Space of its own with alice and bob, their saved profiles, and the programs that a test starts for them."""

import json
import os
import shlex
import sys

from tests.support import forking
from tests.support.process import WAYPOST
from waypost.client.listener.notice import Notice
from waypost.client.profiles import Profile, read_profile

PATIENCE_SECONDS = 90


def quiet_for(seconds):
    """`waypost`, with another pause by which the listener knows that a burst is over."""
    setting = f"from waypost.client.listener import service; service.QUIET_SECONDS = {seconds}"
    return sys.executable, "-c", f"{setting}; from waypost.cli.main import main; main()"


def notice(unread, owed=0):
    return Notice(unread, owed).text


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
        Profile(**vars(read_profile(name)) | changes).save()

    def rotate_token(self, name="bob", **options):
        issued = self.owner.rotate_token(read_profile(name).token_id, **options)
        self.change_profile(name, token=issued.token, token_id=issued.token_id)

    def send(self, **fields):
        """From alice to bob."""
        return self.alice.send(["bob"], **{"subject": "Plan", "body": "Ready?"} | fields).message_id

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

    def start(self, *command, variables=None, **streams):
        process = forking.Popen(command, env=os.environ | (variables or {}), cwd=self.folder, text=True, **streams)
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
