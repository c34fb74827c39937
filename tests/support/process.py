"""A real `waypost serve`, on a port of its own."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import forking
from tests.support.forking import WAYPOST
from waypost.client import Client, OwnerClient
from waypost.data_folder import DataFolder


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s: {condition}"
        time.sleep(0.02)
    return outcome


def environment(**settings):
    """None of the settings of whoever runs the tests; `sign_in_hours=1` stands for WAYPOST_SIGN_IN_HOURS.

    A name in capitals is passed on as it is.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WAYPOST_")}
    return inherited | {
        name if name.isupper() else f"WAYPOST_{name.upper()}": str(value) for name, value in settings.items()
    }


class ServerProcess:
    """It is forked (see forking.py), unless `fresh` asks for a new interpreter that does its own imports."""

    def __init__(self, data, *flags, listen="127.0.0.1:0", program=WAYPOST, cwd=None, fresh=False, **settings):
        """`program` is a path, or a list of words."""
        self.folder = DataFolder(Path(data))
        self._command = [*(program if isinstance(program, list) else [program]), "serve", "--data", data, *flags]
        self._cwd, self._settings = cwd, settings
        self._popen = subprocess.Popen if fresh else forking.Popen
        self._listen = listen
        self.start()
        self._listen = f"{listen.rpartition(':')[0]}:{urlsplit(self.url).port}" if listen.endswith(":0") else listen

    def start(self, **settings):
        """After `stop` or `kill`: the same folder and port, with any changed settings."""
        self._settings |= settings
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        self.process = self._popen(
            [*self._command, "--listen", self._listen],
            env=environment(**self._settings),
            cwd=self._cwd,
            stdout=self._log,
            stderr=subprocess.STDOUT,
        )
        try:
            wait_until(
                lambda: "Sign in with" in self.log or "not been built" in self.log or self.process.poll() is not None
            )
        except BaseException:
            self.kill()
            raise
        assert self.process.poll() is None, self.log
        self.url = self.folder.address()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self, **settings):
        self.stop()
        self.start(**settings)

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
