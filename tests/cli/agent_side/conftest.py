import os
import socket

import pytest

HOST_FOLDER_VARIABLES = ("CLAUDE", "CODEX", "GEMINI", "CURSOR", "OPENCODE", "XDG_", "TMUX", "WAYPOST_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test here may find the settings, sessions or terminals of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(HOST_FOLDER_VARIABLES)]:
        if not name.startswith("WAYPOST_TEST"):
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
