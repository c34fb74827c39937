"""Commands on the server's machine, and across its death."""

import json
import re
import shlex

import httpx
import pytest

from tests.cli.reference import PAGE
from tests.support import forking
from tests.support.process import WAYPOST


@pytest.fixture
def local(start_server, monkeypatch):
    server = start_server()
    monkeypatch.setenv("WAYPOST_DATA", str(server.folder.path))
    return server


def signs_in(server, secret):
    return httpx.post(f"{server.url}/admin/session", json={"admin_secret": secret}, trust_env=False).is_success


def test_the_manual_s_first_example_runs(shell, local, tmp_path):
    example = re.search("```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]
    for name in ("fix.patch", "review.md"):
        (tmp_path / name).write_text(name)
    message_id = ""
    for line in filter(None, example.splitlines()[1:]):
        shown = shell(*shlex.split(line.replace("MESSAGE_ID", message_id))[1:]).out
        message_id = shown.split()[0] if line.startswith("waypost send") else message_id
    assert "CONSUMED" in shown


def test_the_outbox_outlasts_a_killed_server(shell, local):
    def send(subject):
        return forking.run([WAYPOST, "send", "-s", subject], input=b"text").returncode

    shell("agent", "add", "monitor")
    assert send("before") == 0
    local.kill()
    assert [send(subject) for subject in ("first", "second", "first")] == [75, 75, 75]
    local.start()
    assert send("after") == 0
    with local.owner() as owner:
        assert [row.subject for row in owner.inspect("inbox").items] == ["after", "second", "first", "before"]


def test_the_owner_s_ways_in(shell, local):
    link = shell("open", "--no-browser").out.strip()
    assert link.startswith(local.url)
    assert "waypost_admin" in httpx.get(link, trust_env=False).cookies

    shell("password", stdin="\ufeffcorrect horse\r\n")
    assert signs_in(local, "correct horse")
    shell("password", stdin="", status=2)
    assert signs_in(local, "correct horse")

    old_secret = local.secret
    assert local.secret not in shell("rotate-secret").out
    assert [signs_in(local, secret) for secret in ("correct horse", old_secret, local.secret)] == [False, False, True]

    local.folder.secret_file.write_bytes(f"\ufeff{local.secret} \r\n".encode())
    shell("space", "list")
    local.stop()
    shell("rotate-secret")
    shell("space", "list", status=75)


def test_a_secret_that_a_setting_gives_is_used_and_not_rotated(shell, local):
    secret, in_file = "s" * 32, local.secret
    local.restart(admin_secret=secret)
    assert "WAYPOST_ADMIN_SECRET" in shell("rotate-secret", status=1).err

    (local.folder.path / ".env").write_bytes(f"\ufeffWAYPOST_ADMIN_SECRET={secret}\r\n".encode())
    assert json.loads(shell("space", "list", "--json").out)["spaces"][0]["display_name"] == "Home"
    assert "WAYPOST_ADMIN_SECRET" in shell("rotate-secret", status=1).err
    assert local.secret == in_file


def test_the_data_folder_s_secret_goes_to_no_other_server(shell, server, relay, monkeypatch):
    assert "waypost serve" in shell("space", "list", status=1).err
    monkeypatch.setenv("WAYPOST_DATA", str(server.folder.path))
    monkeypatch.setenv("WAYPOST_URL", relay.url)
    assert "another server" in shell("space", "list", status=1).err
    monkeypatch.setenv("WAYPOST_URL", server.url)
    shell("space", "list")
