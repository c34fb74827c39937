"""A server with everything on, whose only way out is to the test's own receivers on loopback."""

import asyncio
from contextlib import ExitStack, closing

import pytest

from tests.integrations.receiver import Receiver
from tests.support.process import ServerProcess
from waypost.settings import load_settings
from waypost.store.store import Store

EVERYTHING_ON = {"webhook_allow_hosts": "127.0.0.1", "oauth": "on", "NO_PROXY": "*"}


@pytest.fixture(scope="session")
def server(new_store, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("data"), **new_store() | EVERYTHING_ON) as shared:
        yield shared


@pytest.fixture
def own_server(new_store, tmp_path):
    """`own_server.while_stopped(work)` runs work(tx) on its store, which is how a test lets hours pass."""
    store_settings = new_store()

    async def write(work):
        store = Store(
            load_settings(data=tmp_path, **{key: store_settings[key] for key in store_settings if key.islower()})
        )
        try:
            return await store.write(work, None)
        finally:
            await store.close()

    def while_stopped(work):
        assert server.stop() == 0
        outcome = asyncio.run(write(work))
        server.start()
        return outcome

    with ServerProcess(tmp_path, **store_settings | EVERYTHING_ON) as server:
        server.while_stopped = while_stopped
        yield server


@pytest.fixture
def start_receiver():
    with ExitStack() as receivers:
        yield lambda tls=None: receivers.enter_context(closing(Receiver(tls)))


@pytest.fixture
def receiver(start_receiver):
    return start_receiver()
