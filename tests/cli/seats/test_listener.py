"""What the seats listener serves, and what it keeps away."""

import json
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import trustme

from tests.cli.seats.conftest import https, join, profile_on, seats_url
from tests.support import forking
from tests.support.forking import WAYPOST
from tests.support.process import ServerProcess, environment
from tests.support.wire import bearer
from waypost.contract import limits


def answer_to(seat, request):
    address = urlsplit(seat.profile.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    with seat.profile.tls.context().wrap_socket(connection) as secured:
        secured.sendall(request.encode())
        return secured.recv(65536).decode()


def test_a_seat_sends_and_moves_files_and_its_links_lead_to_its_own_listener(seat, far):
    Path("计划.md").write_text("计划")
    sent = far.data("send", "owner", "-s", "Hello", "-m", "From afar", "--attach", "计划.md")
    with seat.profile.client() as client:
        [blob_id] = client.get_message(sent["message_id"]).attachment_ids
        link = client.get_blob(blob_id).download_url
    assert link.startswith(seat.profile.url)
    assert https(seat.profile, key_of=seat.profile).get(link).text == "计划"
    assert https(seat.profile).get(link).status_code == 401


def test_nothing_of_the_owners_is_on_it_by_any_path(seat, seated_server):
    space = f"/admin/v0/spaces/{seat.admin.space_id}"
    paths = ["/", "/login", "/metrics", "/ready", "/_event/", "/_upload", "/oauth/token", "/admin/session", space]
    paths += [f"{space}/as-owner/v0/describe", f"/{space}", f"/%61{space[2:]}", f"https://elsewhere{space}", "*"]
    paths += [f"/{top}{way}{space}" for top in ("v0", "mcp", "a2a", "client", "health") for way in ("/..", "%2f..", "")]
    upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: "
    asked = [(path, "") for path in paths] + [(path, f"{upgrade}{'A' * 22}==\r\n") for path in ("/_event/", "/v0/x")]
    for path, more in asked:
        head = f"GET {path} HTTP/1.1\r\nhost: h\r\nauthorization: Bearer {seated_server.secret}\r\n{more}\r\n"
        answer = answer_to(seat, head)
        assert answer.split()[1] in ("401", "404") and "application/json" in answer, (path, answer)


def test_it_answers_to_any_host_but_to_no_page(seat):
    client = https(seat.profile)
    line = client.get("/client/requirements.txt", headers={"host": "forwarded.example:9"}).text
    assert "@ https://forwarded.example:9/client/" in line
    assert client.get("/health", headers={"host": "a b/c"}).status_code == 400
    assert client.get("/health", headers={"origin": seat.profile.url}).status_code == 403


def test_headers_that_never_end_are_refused_as_on_the_first_listener(seat):
    assert " 413 " in answer_to(seat, "GET /health HTTP/1.1\r\nx: " + "a" * limits.MAX_HEADER_BYTES)


@pytest.mark.slow
def test_handshakes_that_never_begin_shut_nobody_out(tmp_path, far):
    few_files = ["sh", "-c", 'ulimit -n 400 && exec "$0" "$@"', WAYPOST]
    with ServerProcess(tmp_path / "data", program=few_files, fresh=True, seats="127.0.0.1:0") as server:
        address = urlsplit(seats_url(server))
        with ExitStack() as silent:
            connections = [
                silent.enter_context(socket.create_connection((address.hostname, address.port), timeout=20))
                for _ in range(450)
            ]
            join(server, far)
            assert connections[0].recv(1) == b""
        assert "Traceback" not in server.log


def test_a_seats_certificate_can_not_pose_as_the_server(seat):
    impostor = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    impostor.load_cert_chain(seat.profile.tls.client_cert, seat.profile.tls.client_key)
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = seat.profile.tls.context().wrap_bio(down, up), impostor.wrap_bio(up, down, server_side=True)
    for side in (client, server):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    with pytest.raises(ssl.SSLCertVerificationError, match="purpose"):
        client.do_handshake()


def test_a_token_that_is_no_seats_works_there_and_has_nothing_to_renew(seat):
    plain = bearer(seat.admin.create_agent("near").token)
    assert https(seat.profile).get("/v0/describe", headers=plain).json()["data"]["handle"] == "near"
    answer = https(seat.profile, key_of=seat.profile).post("/v0/seat/renew", headers=plain)
    assert "has no seat" in answer.json()["error"]["message"]


@pytest.mark.parametrize("address", ["8788", "bad host:1", "127.0.0.1:99999", "in use"])
def test_an_unusable_address_is_refused_with_a_sentence(shell, address):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}" if address == "in use" else address
        command = [WAYPOST, "serve", "--data", "data", "--listen", "127.0.0.1:0", "--seats", address]
        ended = forking.run(command, env=environment(), text=True, timeout=60)
    assert ended.returncode and "seats" in ended.stderr.lower() and "Traceback" not in ended.stderr


@pytest.mark.slow
def test_only_joining_loads_cryptography_and_only_a_seat_loads_renewal(seat, far, seated_server):
    far("login", seated_server.url, stdin=seat.admin.create_agent("near").token)
    program = (
        "import sys; from waypost.cli.main import run; run(['send', '-s', 'Hi', '-m', 'Hi', '--profile', sys.argv[1]]);"
        "print([name for name in ('cryptography', 'waypost.client.renewal') if name in sys.modules])"
    )
    for name, loaded in (("near", "[]"), ("far", "['waypost.client.renewal']")):
        said = subprocess.check_output([sys.executable, "-c", program, name], env=environment(config_dir=far.config))
        assert said.decode().splitlines()[-1] == loaded


def test_the_owners_commands_trust_their_servers_certificate_without_its_settings(shell, tmp_path, far):
    def renew():
        trustme.CA().issue_cert("mail.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")

    renew()
    with ServerProcess(tmp_path / "data", tls_cert=tmp_path / "both.pem") as server:
        # The server goes on showing the certificate that it read at its start.
        renew()
        far("agent", "add", "near", "--data", server.folder.path)
        server.restart()
        assert far.data("whoami")["handle"] == "near"
        assert "PRIVATE" not in Path(profile_on(far, "near").tls.pinned_cert).read_text()
        server.restart(tls_cert="")
        assert json.loads(far("agent", "list", "--json", "--data", server.folder.path).out)["items"]
