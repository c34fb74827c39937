"""Copies of the checkout, and fresh environments to install them in. uv's cache makes the second time quick."""

import shutil
import subprocess
import sys

from tests.support.process import environment
from waypost.server.build import CHECKOUT

UV = shutil.which("uv") or CHECKOUT / ".tools/uv/bin/uv"


def run(*command, cwd=None, **settings):
    """What a command that must succeed prints."""
    ended = subprocess.run(command, cwd=cwd, env=environment(**settings), capture_output=True, text=True)
    assert ended.returncode == 0, f"{command}\n{ended.stdout[-8000:]}{ended.stderr[-8000:]}"
    return ended.stdout


def copy_of_checkout(folder):
    """As a fresh clone would be, with the changes not yet committed."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    return folder


def git_url_of(checkout):
    run("git", "init", "--quiet", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "All", cwd=checkout)
    return f"git+{checkout.as_uri()}"


class Venv:
    """Its commands run in its own folder, where neither the checkout's code nor its settings for uv are found."""

    def __init__(self, folder, *packages, with_pip=False):
        self.folder = folder
        run(UV, "venv", "--python", sys.executable, *(["--seed"] if with_pip else []), folder, cwd=folder.parent)
        if packages:
            self.uv_pip("install", *packages)

    def uv_pip(self, verb, *words):
        return run(UV, "pip", verb, "--python", self.folder, *words, cwd=self.folder)

    def program(self, name):
        return self.folder / "bin" / name

    def run(self, name, *words, **settings):
        return run(self.program(name), *words, cwd=self.folder, **{"config_dir": self.folder / "config"} | settings)
