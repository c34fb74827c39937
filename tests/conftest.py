"""One server for the session, a fresh Space for each test, and the fixed cast: owner, alice, bob and outsider."""

import gc
import os
import signal
from contextlib import ExitStack

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers

pytest.register_assert_rewrite("tests.support")
# For xdist's workers and all that tests start. What Schemathesis generates depends on the order of sets.
os.environ.setdefault("PYTHONHASHSEED", "0")

from tests.support.cast import Owner  # noqa: E402
from tests.support.process import ServerProcess  # noqa: E402

pytest_plugins = ["tests.support.engines", "tests.support.tiers"]


def pytest_configure():
    # A run that a script started in the background ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _make_hypothesis_repeatable()


def pytest_collection_finish():
    # Or each full collection would walk all tests and modules, and stall whichever test it falls into.
    gc.freeze()


def _make_hypothesis_repeatable():
    """The same examples in every run, and no complaint about a busy machine."""
    slow = [hypothesis.HealthCheck.too_slow]
    hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, suppress_health_check=slow)
    hypothesis.settings.load_profile("repeatable")
    # Even when derandomized, it mixes in the literals of whichever of our modules earlier tests happened to import.
    pytest.MonkeyPatch().setattr(providers, "_get_local_constants", providers.Constants)


@pytest.fixture(scope="session")
def server(new_store, tmp_path_factory):
    """Shared: a test that stops a server, or changes its settings, takes its own from `start_server`.

    It is not forked, so that a module which the server forgets to import is missed here as a user would miss it.
    """
    with ServerProcess(tmp_path_factory.mktemp("data"), fresh=True, **new_store()) as shared:
        yield shared


@pytest.fixture
def start_server(new_store, tmp_path_factory):
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(
            ServerProcess(tmp_path_factory.mktemp("data"), **new_store() | settings)
        )


@pytest.fixture
def transport():
    """How the cast calls. A folder whose tests should run over both overrides this, as tests/operations does."""
    return "http"


@pytest.fixture
def owner(server, transport):
    return Owner(server, transport)


@pytest.fixture
def alice(owner):
    return owner.add("alice", memory=True)


@pytest.fixture
def bob(owner):
    return owner.add("bob", memory=True)


@pytest.fixture
def carol(owner):
    return owner.add("carol")


@pytest.fixture
def outsider(server, transport):
    """An agent of another Space."""
    return Owner(server, transport).add("outsider", memory=True)
