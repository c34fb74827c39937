"""The browser reaches a server of these tests' own through a relay; the cast reaches it directly."""

import pytest

from tests.dashboard.relay import LINE_FAULTS, Relay
from tests.support.dashboard import Tab
from tests.support.process import ServerProcess


@pytest.fixture(scope="session")
def relayed(frontend, tmp_path_factory):
    with (
        Relay() as relay,
        ServerProcess(tmp_path_factory.mktemp("site"), extra_origins=relay.url, send_limit_per_hour=0) as server,
    ):
        relay.lead_to(server)
        yield server, relay


@pytest.fixture(scope="session")
def server(relayed):
    return relayed[0]


@pytest.fixture
def line(relayed, faults):
    faults.allow(LINE_FAULTS)
    relay = relayed[1]
    relay.lag = relay.stalled_uploads = 0
    relay.cut()
    relay.up()
    return relay


@pytest.fixture
def tab(open_browser, server, line, owner):
    return Tab(open_browser(server, base_url=line.url), owner.space_id)
