"""The cast lives in a fresh Space of the shared site, and `tab` is a browser in that Space."""

import pytest

from tests.support.dashboard import Tab


@pytest.fixture(scope="session")
def server(site):
    return site


@pytest.fixture
def tab(page, owner):
    return Tab(page, owner.space_id)
