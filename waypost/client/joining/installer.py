"""Run by an invitation's line, out of the wheel that it has downloaded and checked, on any Python 3.

Its arguments are the wheel's addresses, its SHA-256, and the `waypost` command to run. Nothing of Waypost is installed
yet, so this uses only the standard library.
"""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

_PROGRAM = "Scripts/waypost.exe" if os.name == "nt" else "bin/waypost"


def install_and_run(wheel: bytes, words: list[str], is_seat: bool) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Waypost needs Python 3.11 or later, and this is {sys.version.split()[0]}. Begin the line with one.")
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "waypost-client"
    program = next(filter(_can_join, (shutil.which("waypost"), folder / _PROGRAM)), None)
    if not program:
        _make_environment(folder)
        _install(wheel, folder, is_seat)
        program = folder / _PROGRAM
        _put_on_path(program)
    elif is_seat and Path(program).resolve() == (folder / _PROGRAM).resolve():
        # An earlier line may have installed it for no seat.
        _install(wheel, folder, is_seat)
    return subprocess.call([program, *words])


def _can_join(program: str | Path | None) -> bool:
    return bool(program and Path(program).exists() and _succeeds(program, "join", "--help"))


def _succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def _make_environment(folder: Path) -> None:
    """The client gets its own, since a system's Python may not be installed into."""
    print(f"Installing waypost-client in {folder}", file=sys.stderr, flush=True)
    if subprocess.call([sys.executable, "-I", "-m", "venv", "--clear", folder], stdout=sys.stderr):
        sys.exit("Python could not make an environment, so nothing was installed. On Debian, it needs python3-venv.")


def _install(wheel: bytes, folder: Path, is_seat: bool) -> None:
    release = next(name for name in zipfile.ZipFile(io.BytesIO(wheel)).namelist() if ".dist-info/" in name)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, f"{release.partition('.dist-info/')[0]}-py3-none-any.whl")
        file.write_bytes(wheel)
        pip = [(folder / _PROGRAM).with_name("python"), "-I", "-m", "pip", "--disable-pip-version-check"]
        if subprocess.call([*pip, "install", "--quiet", f"{file}[seats]" if is_seat else file], stdout=sys.stderr):
            sys.exit("pip could not install the client's libraries. The code is unused: run this line again.")


def _put_on_path(program: Path) -> None:
    link = Path.home() / ".local/bin/waypost"
    if os.name == "posix" and not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(program)
    if Path(shutil.which("waypost") or "").resolve() != program.resolve():
        folder = (link if link.resolve() == program.resolve() else program).parent
        print(f"To run it as `waypost`, put {folder} first on your PATH.", file=sys.stderr, flush=True)


if __name__ == "__main__":
    # The line keeps the wheel's bytes in `w`, and sets `seat` if the code is for one.
    sys.exit(install_and_run(globals()["w"], sys.argv[4:], "seat" in globals()))
