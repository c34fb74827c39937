import pytest

from tests.cli.agent_side.conftest import dead_url, home, own_server, scene  # noqa: F401 (fixtures)
from tests.cli.agent_side.scene import git_project
from tests.cli.folders.machine import Machine


@pytest.fixture
def machine(scene, home, capsys, monkeypatch):  # noqa: F811
    monkeypatch.setenv("WAYPOST_DATA", str(home / "no-data"))
    return Machine(scene, capsys)


@pytest.fixture
def owners_machine(machine, server, monkeypatch):
    """Gives the options by which `connect` finds the Space."""
    monkeypatch.setenv("WAYPOST_DATA", str(server.folder.path))
    return "--space", machine.scene.owner.space_id


@pytest.fixture
def checkouts(machine):
    return git_project(machine.scene.folder)
