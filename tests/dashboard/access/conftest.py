"""A server with OAuth and webhooks on, whose only way out is to the test's own receiver on loopback."""

from contextlib import closing

import pytest

from tests.integrations.conftest import EVERYTHING_ON
from tests.integrations.receiver import Receiver
from tests.support.dashboard import Tab
from tests.support.process import ServerProcess


@pytest.fixture(scope="session")
def server(frontend, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("site"), **EVERYTHING_ON) as shared:
        yield shared


@pytest.fixture
def tab(open_browser, server, owner):
    return Tab(open_browser(server), owner.space_id)


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver
