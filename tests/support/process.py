"""A real `waypost serve`, on a port of its own."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support import forking
from tests.support.forking import WAYPOST
from waypost.client import Client, OwnerClient
from waypost.data_folder import DataFolder

ANY_PORT = "127.0.0.1:0"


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


def waypost_with(module, **constants):
    """The words that start `waypost`, with other values for some of a module's constants, which must exist."""
    changes = "".join(f"module.{name}; module.{name} = {value!r}; " for name, value in constants.items())
    return [sys.executable, "-c", f"import {module} as module; {changes}from waypost.cli.main import main; main()"]


@contextmanager
def held_port():
    """A port of 127.0.0.1 that refuses connections, and is given to nobody else while its listener is stopped.

    Linux lets a listener that sets SO_REUSEADDR share it. Elsewhere the port is only free at the start.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port


def first_answer(command, request, **options):
    """A bridge's answer to one request. Its input stays open until then, since it would soon give up otherwise."""
    with forking.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as bridge:
        print(json.dumps(request), file=bridge.stdin, flush=True)
        answer = bridge.stdout.readline()
    assert bridge.returncode == 0
    return answer


class ServerProcess:
    """It is forked (see forking.py), unless `fresh` asks for a new interpreter that does its own imports."""

    def __init__(self, data, *flags, listen=ANY_PORT, program=WAYPOST, cwd=None, fresh=False, **settings):
        """`program` is a path, or a list of words."""
        self.folder = DataFolder(Path(data))
        self._command = [*(program if isinstance(program, list) else [program]), "serve", "--data", data, *flags]
        self._cwd, self._settings = cwd, settings
        self._popen = subprocess.Popen if fresh else forking.Popen
        self._ports = ExitStack()
        self._listen = self._lasting(listen)
        if "seats" in settings:
            settings["seats"] = self._lasting(settings["seats"])
        self.start()

    def _lasting(self, address):
        return f"127.0.0.1:{self._ports.enter_context(held_port())}" if address == ANY_PORT else address

    def start(self, **settings):
        """After `stop` or `kill`: the same folder and ports, with any changed settings."""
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
        with self._ports:
            self.stop()
