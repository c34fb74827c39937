"""Invitations on a server of their own: its certificate, its clock, its backups and its limit on guesses."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest
import trustme

from tests.cli.joining.conftest import altered
from tests.cli.joining.test_join import post_join
from tests.support.process import ServerProcess, environment, wait_until
from tests.support.timing import clock_ahead
from tests.support.wire import http
from waypost.contract.invitations.code import InvitationCode


@pytest.fixture
def private_tls(tmp_path, monkeypatch):
    """A server whose certificate no machine trusts. One file holds that and its key."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def renew():
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")

    renew()
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("WAYPOST_TLS_CERT", str(tmp_path / "both.pem"))
    with ServerProcess(tmp_path / "data", tls_cert=tmp_path / "both.pem") as server:
        server.renew = renew
        yield server


def test_the_fingerprint_vouches_for_a_server_and_a_wrong_one_is_sent_nothing(shell, private_tls, far):
    code = shell.data("invite", "far")["code"]
    assert "doesn't have the fingerprint" in far("join", altered(code, fingerprint="0" * 64), status=1).err
    assert shell.data("invitation", "list")["items"][0]["used"] == 0
    far("join", code)
    assert far.data("whoami")["handle"] == "far"
    [saved] = (far.config / "certificates").iterdir()
    assert "PRIVATE KEY" not in saved.read_text()


@pytest.mark.slow
def test_a_certificate_that_the_machine_trusts_is_not_pinned_and_a_pinned_one_is_replaced_by_a_new_code(
    shell, private_tls, machine, tmp_path
):
    code, trusting, pinning = (
        shell.data("invite", "far", "--uses", "2")["code"],
        machine("trusting"),
        machine("pinning"),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WAYPOST_CA_CERT", str(tmp_path / "ca.pem"))
        trusting("join", code)
    assert "is pinned" in pinning("join", code).out
    private_tls.renew()
    private_tls.restart()
    trusting("whoami")
    pinning("whoami", status=75)
    token_id = shell.data("invitation", "list", "--all")["items"][0]["token_id"]
    pinning("join", shell.data("token", "rotate", token_id, "--now")["code"])
    pinning("whoami")


@pytest.mark.slow
def test_a_chain_that_ends_in_its_authority_outlasts_a_renewal(shell, private_tls, far, tmp_path):
    def renew_with_chain():
        private_tls.renew()
        with (tmp_path / "both.pem").open("a") as chain:
            chain.write((tmp_path / "ca.pem").read_text())
        private_tls.restart()

    renew_with_chain()
    assert "is pinned" not in far("join", shell.data("invite", "far")["code"]).out
    renew_with_chain()
    far("whoami")


@pytest.mark.shipping
@pytest.mark.timeout(900)
def test_the_line_installs_the_client_that_has_its_hash_and_joins(shell, private_tls, tmp_path):
    line = shell("invite", "far", "--preset", "assistant").out.strip()
    home, programs = tmp_path / "the home", tmp_path / "bin"
    programs.mkdir()
    (programs / "python3").symlink_to(os.path.realpath(sys.executable))

    def run(text):
        settings = environment(HOME=home, PATH=f"{programs}:/usr/bin:/bin")
        settings = {name: value for name, value in settings.items() if not name.startswith("XDG_")}
        return subprocess.run(["sh", "-c", text], env=settings, capture_output=True, text=True)

    digest = line.split()[-4]
    wrong = run(line.replace(digest, "0" * 64))
    assert (wrong.returncode, "Wrong hash" in wrong.stderr, home.exists()) == (1, True, False)
    first = run(f"{line} --connect codex")
    assert "You are far" in first.stdout and "Installing" in first.stderr and "PATH" in first.stderr, first
    assert str(home) in (tmp_path / ".codex/config.toml").read_text()
    assert run('"$HOME/.local/bin/waypost" send -s Hello -m Hi').returncode == 0
    again = run(line)
    assert (again.returncode, again.stderr) == (0, "")
    private_tls.stop()
    unreached = run(line).stderr
    assert "refused" in unreached and "loopback address" in unreached and "Traceback" not in unreached


@pytest.mark.slow
def test_a_public_address_gets_the_long_line_with_its_checks_on_and_no_loopback_address(start_server):
    extra = "http://plain.example.com,https://other.example.com"
    server = start_server(public_origin="https://mail.example.com/waypost", extra_origins=extra)
    with server.owner() as owner:
        new = owner.invite_agent("far")
    code = InvitationCode.parse(new.code)
    assert (code.addresses, code.fingerprint) == (
        ["https://mail.example.com/waypost", "https://other.example.com"],
        None,
    )
    digest = hashlib.sha256(http.get(f"{server.url}/client").content).hexdigest()
    sources = "https://mail.example.com/waypost/client https://other.example.com/client"
    assert new.command.endswith(f'"{sources}" {digest} waypost join {new.code}')
    assert "unverified" not in new.command and not new.local_only


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_code_lasts_a_day_and_then_takes_its_token_with_it(start_server, far, machine):
    server = start_server()
    with server.owner() as owner:
        day, week = owner.invite_agent("day"), owner.invite_agent("week", expires_in_seconds=7 * 86400)
        used = owner.invite_agent("used")
        far("join", used.code)
        server.restart(**clock_ahead(86401))
        assert "has expired" in machine("late")("join", day.code, status=1).err
        wait_until(lambda: not owner.get_actor("day").tokens)
        machine("late")("join", week.code)
        far("join", used.code)


def test_only_a_digest_is_kept_and_a_restore_revives_no_code(shell, far, machine, tmp_path, monkeypatch):
    monkeypatch.setenv("WAYPOST_DATA", str(tmp_path / "data"))
    with ServerProcess(tmp_path / "data") as server:
        first, second = (shell.data("invite", name)["code"] for name in ("first", "second"))
        far("join", first)
        shell("backup", "backup.tar.gz")
        machine("second")("join", second)
        kept = b"".join(file.read_bytes() for file in server.folder.path.rglob("*") if file.is_file())
        for code in first, second:
            assert code.encode() not in kept and InvitationCode.parse(code).secret.encode() not in kept
        server.stop()
        shutil.rmtree("data")
        shell("restore", "backup.tar.gz", "--keep-tokens")
        server.start()
        far("whoami")
        assert "withdrawn" in machine("thief")("join", second, status=1).err

        wrong = [post_join(server.url, altered(first, secret=f"guess{number}")) for number in range(11)]
        assert [answer.status_code for answer in wrong] == [401] * 10 + [429]
