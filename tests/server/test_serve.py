"""`waypost serve` as an operator meets it: starting, refusing to start, and stopping."""

import os
import pty
import re
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme

from tests.support import forking
from tests.support.process import WAYPOST, ServerProcess, environment, wait_until
from tests.support.timing import parked_waits
from waypost.client import NotReached
from waypost.client.connection import every


def refusal(data, listen="127.0.0.1:0", *flags, **settings):
    command = [WAYPOST, "serve", "--data", data, "--listen", listen, *flags]
    ended = forking.run(command, env=environment(**settings), text=True, timeout=60)
    assert (ended.returncode, ended.stdout) == (1, "")
    [sentence] = ended.stderr.splitlines()
    return sentence


def test_a_busy_port_gets_one_sentence_and_no_data_folder(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert refusal(tmp_path / "data", address).startswith(f"{address} is already in use")
    assert not (tmp_path / "data").exists()


def test_a_folder_that_cannot_be_written_gets_one_sentence(tmp_path):
    (tmp_path / "file").touch()
    assert "Can't write to the data folder" in refusal(tmp_path / "file" / "data")


def test_a_second_server_on_one_folder_is_refused_and_the_first_goes_on(tmp_path):
    with ServerProcess(tmp_path) as first:
        assert str(tmp_path) in refusal(tmp_path)
        assert first.folder.address() == first.url
        assert first.owner().list_spaces().spaces


@pytest.mark.parametrize(
    ("listen", "flags", "settings", "cause"),
    [
        ("0.0.0.0:0", [], {}, "in the clear"),
        ("0.0.0.0:0", [], {"public_origin": "http://127.0.0.1:8787"}, "in the clear"),
        ("0.0.0.0:0", ["--in-container"], {}, "set WAYPOST_PUBLIC_ORIGIN"),
        ("0.0.0.0:0", ["--in-container"], {"public_origin": "http://mail.example"}, "must start with https://"),
        ("127.0.0.1:0", [], {"tls_cert": "missing.pem"}, "must name a PEM certificate"),
        ("127.0.0.1:0", [], {"tls_client_ca": "ca.pem"}, "need WAYPOST_TLS_CERT"),
        ("8787", [], {}, "HOST:PORT"),
    ],
)
def test_an_unsafe_or_broken_set_up_does_not_start(tmp_path, listen, flags, settings, cause):
    assert cause in refusal(tmp_path, listen, *flags, **settings)


def test_tls_can_demand_a_client_certificate(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")

    def client_of(issuer):
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        if issuer:
            issuer.issue_cert("alice").configure_cert(context)
        return httpx.Client(verify=context, base_url=server.url)

    files = {"tls_cert": "cert.pem", "tls_key": "key.pem", "tls_client_ca": "ca.pem"}
    with ServerProcess(tmp_path / "data", cwd=tmp_path, **files) as server:
        signed_in = client_of(authority).post("/admin/session", json={"admin_secret": server.secret})
        assert "; Secure" in signed_in.headers["set-cookie"]
        for stranger in (None, trustme.CA()):
            with pytest.raises(httpx.TransportError):
                client_of(stranger).get("/health")


def test_the_api_is_served_without_importing_reflex_or_the_mcp_sdk():
    program = "import sys, waypost.cli.server.serve; print(*{name.partition('.')[0] for name in sys.modules})"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "uvicorn" in imported
    assert not {"reflex", "reflex_base", "mcp", "fastapi", "a2a", "apprise"} & set(imported)


def test_a_terminal_gets_a_link_that_signs_in_and_a_log_does_not(tmp_path):
    terminal, its_other_end = pty.openpty()
    command = [WAYPOST, "serve", "--data", tmp_path, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment(), stdout=its_other_end) as process, os.fdopen(terminal) as screen:
        os.close(its_other_end)
        try:
            link = next(found[0] for line in screen if (found := re.search(r"http\S+code=\S+", line)))
            assert "waypost_admin" in httpx.get(link, timeout=60).cookies
        finally:
            process.terminate()
    with ServerProcess(tmp_path) as server:
        assert "code=" not in server.log
        assert server.secret not in server.log


def test_sigterm_answers_parked_waits_and_keeps_every_confirmed_write(tmp_path):
    confirmed = []

    def send_until_stopped(token):
        with pytest.raises(NotReached), server.agent(token) as sender:
            while True:
                confirmed.append(sender.send(subject="Report", body="Done").message_id)

    with ServerProcess(tmp_path, send_limit_per_hour=0) as server, ThreadPoolExecutor() as pool:
        alice, bob = (server.owner().create_agent(name, preset="teammate") for name in ("alice", "bob"))
        parked = pool.submit(server.agent(bob.token).list_mail, wait_seconds=50)
        wait_until(lambda: parked_waits(server, server.agent(bob.token).describe().space_id))
        senders = [pool.submit(send_until_stopped, alice.token) for _ in range(3)]
        wait_until(lambda: len(confirmed) > 20)
        assert server.stop() == 0
        assert parked.result().items == []
        for sender in senders:
            sender.result()
        assert "ERROR" not in server.log
    with ServerProcess(tmp_path) as again:
        owner = again.owner()
        assert {row.message_id for row in every(owner.inspect, kind="messages")} >= set(confirmed)


def test_a_stalled_client_does_not_hold_up_a_stop(tmp_path):
    with ServerProcess(tmp_path) as server, socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as slow:
        host = server.url.removeprefix("http://")
        slow.sendall(f"POST /admin/session HTTP/1.1\r\nhost: {host}\r\ncontent-length: 9\r\n\r\n{{".encode())
        assert httpx.get(f"{server.url}/health").is_success
        assert server.stop() == 0


def test_on_windows_it_says_where_it_runs(tmp_path):
    """Windows is played by taking away its missing modules, and was not tried."""
    program = (
        "import sys; sys.modules.update(resource=None, uvloop=None); import waypost.cli.server.serve, cyclopts; "
        "from waypost.cli.main import run; sys.platform = 'win32'; sys.exit(run(['serve', '--data', 'data']))"
    )
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.count("\n"), "WSL" in ended.stderr) == (1, 1, True), ended.stderr
