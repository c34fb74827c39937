"""Commands run in this process, which is quick, against the shared server process. A few tests start their own."""

import io
import json
import os
from dataclasses import dataclass, replace
from types import SimpleNamespace

import pytest

from tests.cli.commands.relay import Relay
from tests.support.process import held_port
from waypost.cli.main import run
from waypost.client import Client


@dataclass(frozen=True)
class Shell:
    capture: pytest.CaptureFixture
    patch: pytest.MonkeyPatch
    options: tuple = ()

    def __call__(self, *words, stdin=b"", status=0):
        """Gives `.out` and `.err`. A `status` of None accepts any."""
        typed = stdin.encode() if isinstance(stdin, str) else stdin
        self.patch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed), "utf-8"))
        self.capture.readouterr()
        ended = run([*self.options, *map(str, words)])
        printed = self.capture.readouterr()
        assert status in (None, ended), printed
        return printed

    def data(self, *words, **options):
        return json.loads(self(*words, "--json", **options).out)

    def with_options(self, *options):
        return replace(self, options=options)


@pytest.fixture(autouse=True)
def shell(capsys, monkeypatch, tmp_path):
    """On a machine with no settings, in an empty folder."""
    for name in [name for name in os.environ if name.startswith("WAYPOST_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WAYPOST_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "no-data"))
    monkeypatch.chdir(tmp_path)
    return Shell(capsys, monkeypatch)


@pytest.fixture
def cast(server, owner):
    """A fresh Space with alice and bob, seen through the typed clients."""
    with server.owner(space_id=owner.space_id) as admin:
        tokens = {name: admin.create_agent(name, preset="teammate").token for name in ("alice", "bob")}
        yield SimpleNamespace(url=server.url, admin=admin, tokens=tokens)


@pytest.fixture
def alice(cast):
    with Client(cast.url, cast.tokens["alice"]) as client:
        yield client


@pytest.fixture
def bob(cast):
    with Client(cast.url, cast.tokens["bob"]) as client:
        yield client


@pytest.fixture
def waypost(shell, server, monkeypatch):
    monkeypatch.setenv("WAYPOST_URL", server.url)
    monkeypatch.setenv("WAYPOST_ADMIN_SECRET", server.secret)
    return shell


@pytest.fixture
def owner_cli(waypost, cast):
    return waypost.with_options("--space", cast.admin.space_id)


def logged_in(shell, url, token, profile):
    shell("login", url, "--profile", profile, stdin=token)
    return shell.with_options("--profile", profile)


@pytest.fixture
def alice_cli(shell, cast):
    return logged_in(shell, cast.url, cast.tokens["alice"], "alice")


@pytest.fixture
def bob_cli(shell, cast):
    return logged_in(shell, cast.url, cast.tokens["bob"], "bob")


@pytest.fixture
def relay(server):
    with held_port() as port:
        relay = Relay(server.url, port=port)
        yield relay
        relay.stop()


@pytest.fixture
def far_cli(shell, cast, relay):
    """Alice, by way of the relay."""
    return logged_in(shell, relay.url, cast.tokens["alice"], "far")
