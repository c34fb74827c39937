"""A real `waypost serve`, on a port of its own."""

import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from waypost.client import Client, OwnerClient
from waypost.data_folder import DataFolder

WAYPOST = Path(sysconfig.get_path("scripts"), "waypost")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s: {condition}"
        time.sleep(0.02)
    return outcome


def environment(**settings):
    """None of the settings of whoever runs the tests; `sign_in_hours=1` stands for WAYPOST_SIGN_IN_HOURS."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST_")}
    return inherited | {f"WAYPOST_{name.upper()}": str(value) for name, value in settings.items()}


class ServerProcess:
    def __init__(self, data, *flags, listen="127.0.0.1:0", program=WAYPOST, cwd=None, **settings):
        self.folder = DataFolder(Path(data))
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        command = [program, "serve", "--data", data, "--listen", listen, *flags]
        self.process = subprocess.Popen(
            command, env=environment(**settings), cwd=cwd, stdout=self._log, stderr=subprocess.STDOUT
        )
        wait_until(
            lambda: "Sign in with" in self.log or "not been built" in self.log or self.process.poll() is not None
        )
        assert self.process.poll() is None, self.log
        self.url = self.folder.address()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    @property
    def secret(self):
        return self.folder.admin_secret()

    def owner(self, **options):
        return OwnerClient(self.url, self.secret, **options)

    def agent(self, token):
        return Client(self.url, token)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
