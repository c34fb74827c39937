"""The tests trust a forked program to behave as one that was started in the ordinary way."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import forking

REPORT = """
import atexit, os, sys, threading
import beside
atexit.register(print, "at exit")
threading.Timer(0.01, print, ["a thread"]).start()
given = sys.argv, os.getcwd(), os.getppid(), sorted(os.environ), os.environ["OURS"], sys.stdin.read()
os.write(2, repr(given).encode())
"""


@pytest.mark.parametrize("ending", ["", "sys.exit(3)", "sys.exit('why')"])
def test_it_has_the_same_surroundings_and_ends_in_the_same_way(tmp_path, monkeypatch, ending):
    (tmp_path / "beside.py").touch()
    monkeypatch.setenv("OURS", ending)
    monkeypatch.delenv("PATH")
    command = [sys.executable, "-c", REPORT + ending, "信"]
    options = {"input": b"typed", "cwd": tmp_path, "env": os.environ}
    assert vars(forking.run(command, **options)) == vars(subprocess.run(command, capture_output=True, **options))


def test_it_can_be_killed():
    with forking.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        process.kill()
        assert process.wait() == -signal.SIGKILL


def test_it_is_forked_only_where_that_hides_nothing(tmp_path, monkeypatch):
    def is_forked(**options):
        program = "import sys; print('waypost' in sys.modules)"
        return forking.run([sys.executable, "-c", program], check=True, **options).stdout == b"True\n"

    assert is_forked() == (sys.platform == "linux")
    (tmp_path / "waypost").mkdir()
    assert not is_forked(cwd=tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert not is_forked()
