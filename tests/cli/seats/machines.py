"""Machines of a test's own: network namespaces, which reach only what the test joins them to."""

import os
import shutil
import subprocess

from tests.support.engines import require
from tests.support.forking import WAYPOST
from tests.support.process import environment


def require_namespaces():
    tools = all(map(shutil.which, ("ip", "unshare", "nsenter")))
    require(tools and not subprocess.call(["unshare", "-rn", "true"]), "It needs ip, unshare and user namespaces")


class Machine:
    """A process that holds a network namespace and a host name, and a home folder."""

    def __init__(self, name, home, within=()):
        self.home = home / name
        self.home.mkdir()
        user = [] if within else ["--user", "--map-root-user"]
        program = f"hostname {name} && echo ready && exec cat"
        command = [*within, "unshare", *user, "--net", "--uts", "sh", "-c", program]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == b"ready\n"
        self.enter = ["nsenter", f"--target={self.process.pid}", "--user", "--preserve-credentials", "--net", "--uts"]
        self("ip link set lo up")

    def __call__(self, line, *, stdin="", status=0, **settings):
        settings = {"HOME": self.home, "PATH": f"{WAYPOST.parent}:{os.environ['PATH']}"} | settings
        env = {name: value for name, value in environment(**settings).items() if not name.startswith("XDG_")}
        ended = subprocess.run([*self.enter, "sh", "-c", line], input=stdin, env=env, capture_output=True, text=True)
        assert ended.returncode == status, ended
        return ended.stdout + ended.stderr if status else ended.stdout
