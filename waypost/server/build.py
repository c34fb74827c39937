"""Build the frontend that `waypost serve` serves: `python -m waypost.server.build`."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from waypost.api.page_policy import PLACEHOLDER_ORIGIN
from waypost.server import BUILT_FRONTEND

CHECKOUT = Path(__file__).parents[2]
SOURCES = [
    "assets",
    "reflex.lock",
    "waypost/components",
    "waypost/contract",
    "waypost/server/plugins.py",
    "waypost/server/reflex_config.py",
    "waypost/locales",
    "waypost/pages",
    "waypost/reflex_internals.py",
    "waypost/state",
    "waypost/waypost.py",
]
# Apart from `.web`, so that a build disturbs no `reflex run`.
WORKSHOP = CHECKOUT / ".tools" / "web"
PACKAGE_LIST = CHECKOUT / "reflex.lock" / "package.json"
STAMP = BUILT_FRONTEND / "sources.sha256"


def digest_of_sources() -> str:
    digest = hashlib.sha256()
    for source in (CHECKOUT / name for name in SOURCES):
        for file in sorted([source, *source.rglob("*")]):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.relative_to(CHECKOUT).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()


def build() -> None:
    settings = {"REFLEX_API_URL": PLACEHOLDER_ORIGIN, "REFLEX_WEB_WORKDIR": str(WORKSHOP)}
    export = [sys.executable, "-m", "reflex", "export", "--frontend-only", "--no-zip"]
    packages = PACKAGE_LIST.read_text()
    subprocess.run(export, cwd=CHECKOUT, env=os.environ | settings, check=True)
    # Reflex writes it back with its keys in another order, and a changed file would stand in the way of `git pull`.
    if json.loads(PACKAGE_LIST.read_text()) == json.loads(packages):
        PACKAGE_LIST.write_text(packages)
    shutil.rmtree(BUILT_FRONTEND, ignore_errors=True)
    shutil.copytree(WORKSHOP / "build" / "client", BUILT_FRONTEND / "client")
    # Reflex records here which pages define state. With that, the server need not evaluate every page as it starts.
    shutil.copytree(WORKSHOP / "backend", BUILT_FRONTEND / "backend")
    STAMP.write_text(digest_of_sources())


def build_if_stale() -> None:
    with FileLock(WORKSHOP.with_suffix(".lock")):
        if not STAMP.exists() or STAMP.read_text() != digest_of_sources():
            build()


if __name__ == "__main__":
    try:
        build_if_stale()
    except subprocess.CalledProcessError:
        sys.exit("The frontend did not build. The cause is above.")
