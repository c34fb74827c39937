"""Which tests are slow, the order in which tests run, and how workers share them."""

import os

import pytest

STORAGE_SERVERS = {"postgres", "object_store"}
MOST_WORKERS = 8


def pytest_itemcollected(item):
    chosen = item.callspec.params.values() if hasattr(item, "callspec") else []
    if STORAGE_SERVERS & set(item.fixturenames) or any(value == "postgres" for value in chosen):
        item.add_marker(pytest.mark.postgres)
    if item.get_closest_marker("postgres") or item.get_closest_marker("shipping"):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Browser tests run last: once started, Playwright holds this thread's event loop, and `asyncio.run` fails.

    PostgreSQL's run together, because each change of engine restarts the shared server.
    """
    items.sort(key=lambda item: (*_needs(item.nodeid), item.path))


def _needs(test_id):
    """Whether a test needs a browser, and whether PostgreSQL. The id is all that xdist's scheduler is told."""
    cases = test_id.partition("[")[2]
    return "chromium" in cases, "postgres" in cases


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests also sit out deadlines and pauses. Each has its own servers and browser."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores + 1, MOST_WORKERS)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A free worker takes the next file in that order, so a module's fixtures are made once."""
    from xdist.scheduler import LoadScopeScheduling

    class ByFile(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return f"{nodeid.partition('::')[0]} {_needs(nodeid)}"

    config.option.loadscopereorder = False
    return ByFile(config, log)
