import shlex
import sys
from pathlib import Path

import pytest


@pytest.fixture
def wrapped(tmp_path):
    """Makes a program that stands in for `waypost`, and passes its arguments on to a command."""

    def make(*command):
        program = tmp_path / "wrapped-waypost"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        program.chmod(0o700)
        return program

    return make


@pytest.fixture
def crashing():
    """A `waypost` that dies at the step named by CRASH_AT."""
    return [sys.executable, Path(__file__).with_name("crashing.py")]
