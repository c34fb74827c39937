"""Fixtures that run tests on both kinds of store: SQLite with files, and PostgreSQL with S3."""

import os

import pytest

from tests.support import storage_servers


def require(is_there, lack):
    """Skip, and say why. In CI nothing may be skipped."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lack)


@pytest.fixture(scope="session")
def postgres():
    require(storage_servers.INITDB, "PostgreSQL is not installed; `.ci/storage-servers install` adds it")
    with storage_servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def object_store():
    require(storage_servers.WEED, "SeaweedFS is not installed; `.ci/storage-servers install` adds it")
    with storage_servers.ObjectStore() as server, pytest.MonkeyPatch.context() as environment:
        # No key or address of whoever runs the tests may reach a server under test.
        for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_METADATA_ENDPOINT"]:
            environment.delenv(name)
        yield server


@pytest.fixture(scope="session")
def new_shared_store(postgres, object_store):
    """Gives the settings of a new, empty store on PostgreSQL and S3."""
    return lambda: (
        {"database_url": postgres.new_database(), "blob_url": object_store.new_url()} | object_store.variables
    )


@pytest.fixture(scope="session")
def new_store(request):
    """Gives the settings of a new, empty store. With none, it is SQLite and files in the data folder."""
    return request.getfixturevalue("new_shared_store") if getattr(request, "param", None) == "postgres" else dict


def pytest_configure(config):
    # An S3 client that lacks keys asks a cloud's metadata service for some. In a test, that call stays on loopback.
    os.environ["AWS_METADATA_ENDPOINT"] = "http://127.0.0.1:9"
    config.addinivalue_line("markers", "both_engines: run on PostgreSQL and S3 too, as all of tests/operations is")


def pytest_generate_tests(metafunc):
    is_wanted = "operations" in metafunc.definition.nodeid.split("/")
    if "new_store" in metafunc.fixturenames and (is_wanted or metafunc.definition.get_closest_marker("both_engines")):
        # None is also what a test with no such parameter has, so both kinds share one server.
        engines = [pytest.param(None, id="sqlite"), "postgres"]
        metafunc.parametrize("new_store", engines, indirect=True, scope="session")
