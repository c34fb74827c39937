"""`invite --person` and `person`, and what a restore does to people."""

import shutil
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.people import accept, sign_in
from tests.support.process import ServerProcess
from tests.support.wire import refused


def code_in(printed):
    return dict(parse_qsl(urlsplit(printed.out.strip()).query))["code"]


@pytest.mark.parametrize("keep", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_people_are_managed_by_command_and_a_restore_revives_nobodys_access_unasked(shell, monkeypatch, tmp_path, keep):
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "data"))
    with ServerProcess(tmp_path / "data") as server:
        assert "--role goes with --person" in shell("invite", "dana", "--role", "owner", status=2).err
        assert "for an agent" in shell("invite", "dana", "--person", "--preset", "teammate", status=2).err
        code = shell.data("invite", "dana", "--person", "--role", "member")["code"]
        assert "member" in shell("invitation", "list").out
        accept(server, code, "dana")
        shell("person", "role", "dana", "owner")
        assert shell("person", "list").out.splitlines()[1].split()[:3] == ["dana", "dana", "owner"]
        shell("backup", "backup.tar.gz")
        shell("person", "remove", "dana")
        assert shell.data("person", "list")["items"] == []

        server.stop()
        shutil.rmtree("data")
        told = shell("restore", "backup.tar.gz", *["--keep-tokens"] * keep).out
        server.start()
        assert ("remove again anyone" if keep else "waypost person reset NAME") in told
        if not keep:
            with refused("UNAUTHENTICATED"):
                sign_in(server, "dana")
            accept(server, code_in(shell("person", "reset", "dana")), "dana")
        sign_in(server, "dana")
        shell("check")
