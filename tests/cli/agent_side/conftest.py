import os
import socket
from contextlib import closing

import pytest

from tests.cli.agent_side.scene import Scene

PERSONAL_VARIABLES = ("CLAUDE", "CODEX", "GEMINI", "CURSOR", "OPENCODE", "XDG_", "TMUX", "WAYPOST_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test here may find the settings, sessions or terminals of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(PERSONAL_VARIABLES)]:
        monkeypatch.delenv(name)
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("WAYPOST_CONFIG_DIR", str(tmp_path / "config"))
    return folder


@pytest.fixture
def dead_url():
    """A port that is held, so that nothing else takes it, and that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def scene(server, tmp_path):
    with closing(Scene(server, tmp_path)) as scene:
        yield scene


@pytest.fixture
def own_server(start_server):
    return start_server()


@pytest.fixture
def scene_of_own_server(own_server, tmp_path):
    with closing(Scene(own_server, tmp_path)) as scene:
        yield scene
