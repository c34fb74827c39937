import os

import pytest

from tests.cli.commands.conftest import alice_cli, bob, cast, owner_cli, relay, shell, waypost  # noqa: F401


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
