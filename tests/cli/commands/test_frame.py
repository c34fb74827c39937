import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli import reference
from waypost.settings import Settings

DOCS = reference.PAGE.parent


def code_block(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


@pytest.mark.parametrize(
    "words",
    [["mail"], ["whoami"], ["send", "bob", "-s", "a", "-m", "b"], ["commitments"], ["outbox"], ["memory", "-h"]],
)
def test_an_agent_s_command_loads_nothing_of_the_server(alice_cli, words):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from waypost.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "waypost.client.profiles" in loaded
    assert not loaded & {"reflex", "sqlalchemy", "mcp", "click", "waypost.settings", "waypost.contract.owner"}


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["sned"], "Did you mean `send`?"),
        (["read"], "MESSAGE_ID"),
        (["mail", "--bocks"], "--bocks"),
        (["agent", "x"], "x"),
    ],
)
def test_wrong_usage_is_status_2(waypost, words, names):
    assert names in waypost(*words, status=2).err


def test_a_server_that_is_away_is_status_75(far_cli, relay):
    relay.stop()
    assert relay.url in far_cli("mail", status=75).err


def test_every_command_has_help(waypost):
    for name, _ in reference.every_command():
        assert f"Usage: waypost {name}" in waypost(*name.split(), "--help").out


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.current_page(), "Run `python -m tests.cli.reference`."


def test_every_setting_is_documented():
    page = reference.PAGE.read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`WAYPOST_{name.upper()}`" not in page] == []


def test_the_python_client_s_example_runs(waypost):
    exec(code_block("python-client.md", "python"), {})
    assert Path("count.txt").read_text() == "3"
