import pytest

from tests.dashboard.people.world import World
from tests.support.process import ServerProcess


@pytest.fixture(scope="session")
def server(frontend, tmp_path_factory):
    """People see the list of Spaces, and the sign-in page changes once there are any, so they have a server apart."""
    with ServerProcess(tmp_path_factory.mktemp("site"), send_limit_per_hour=0) as shared:
        yield shared


@pytest.fixture(scope="session")
def world(server):
    return World(server)
