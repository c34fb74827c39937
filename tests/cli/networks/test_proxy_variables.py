"""The machine's own proxy. The only proxies that are connected to are the test's, on loopback."""

import asyncio
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.support.process import WAYPOST, first_answer
from tests.support.wire import LIST_TOOLS
from waypost.client import AsyncClient, Client, NotReached
from waypost.client.proxies import proxy_for

SOCKS = "socks5://proxy.test:1080"


@pytest.mark.parametrize(
    ("url", "exempt", "is_direct"),
    [
        *(("https://mail.corp.test", entry, True) for entry in ("*", "corp.test", ".corp.test", "*.corp.test")),
        *(("https://mail.corp.test", entry, False) for entry in ("", "orp.test", ".", "corp.test:8787", "10.0.0.0/8")),
        ("https://mail.corp.test", "localhost, [::1] fd00::/8,<local>;MAIL.corp.test:443,", True),
        ("https://mail.corp.test", "https://mail.corp.test/", True),
        ("https://mail.corp.test", "http://mail.corp.test", False),
        ("https://信箱.test", "信箱.test", True),
        *(("https://10.1.2.3:8787", entry, True) for entry in ("10.0.0.0/8", "10.1.2.3:8787", "10.1.*")),
        *(("https://10.1.2.3:8787", entry, False) for entry in ("10.2.0.0/16", "2.3", "::/0")),
        *(("https://[fd00::5]", entry, True) for entry in ("fd00::/8", "fd00::5", "[fd00::5]:443")),
        *((url, "", True) for url in ("http://localhost:1", "http://127.0.0.2", "http://[::1]")),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, url, exempt, is_direct):
    monkeypatch.setenv("ALL_PROXY", SOCKS)
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (proxy_for(httpx.URL(url)) is None) is is_direct


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"all_proxy": "socks://proxy.test:1080/"}, f"{SOCKS}/"),
        ({"ALL_PROXY": "socks4://unused.test", "https_proxy": " proxy.test:3128 "}, "http://proxy.test:3128"),
        ({"ALL_PROXY": SOCKS, "HTTPS_PROXY": "", "HTTP_PROXY": "http://[broken"}, SOCKS),
    ],
)
def test_only_the_variable_that_applies_is_read(monkeypatch, variables, proxy):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for(httpx.URL("https://mail.corp.test")).url == proxy


@contextmanager
def socks_proxy(server_port):
    """Whatever name it is asked for, it connects to the test's server. With no port, it is no SOCKS proxy."""

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(99)
            if not server_port:
                return self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            self.request.sendall(b"\5\0")
            self.request.recv(300)
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(("127.0.0.1", server_port)) as server:
                back = threading.Thread(target=pour, args=[server, self.request], daemon=True)
                back.start()
                pour(self.request, server)
                back.join()

    def pour(source, target):
        with suppress(ConnectionError):
            while chunk := source.recv(1 << 16):
                target.sendall(chunk.replace(b"Host: mail.test", b"Host: 127.0.0.1:%d" % server_port))
        # This ends the other direction too.
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"socks5h://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


@pytest.fixture
def far(shell, cast, monkeypatch):
    monkeypatch.setenv("WAYPOST_URL", "http://mail.test")
    monkeypatch.setenv("WAYPOST_TOKEN", cast.tokens["alice"])
    return shell


def test_the_bridge_and_the_commands_go_through_a_socks_proxy(far, cast, monkeypatch):
    with socks_proxy(httpx.URL(cast.url).port) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy)
        far("doctor")
        assert "waypost_send" in first_answer([WAYPOST, "mcp"], LIST_TOOLS)


def test_a_proxy_that_cannot_be_used_is_named_without_its_password_and_mail_waits(far, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    said = far("send", "-s", "Plan", "-m", "Ready", status=75).err
    assert "ALL_PROXY" in said and "queued" in said and "hunter2" not in said
    with socks_proxy(None) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.replace("//", "//me:hunter2@"))
        said = far("doctor", status=75).out
    assert "through the proxy 127.0.0.1" in said and "NO_PROXY" in said and "hunter2" not in said


# httpcore leaves the socket of a failed handshake to the garbage collector.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_socks_proxy_that_never_answers_is_given_up(monkeypatch):
    async def describe_async():
        async with AsyncClient("http://mail.test", "token", timeout=0.2) as client:
            await client.describe()

    with socket.create_server(("127.0.0.1", 0)) as silent, Client("http://mail.test", "token", timeout=0.2) as client:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{silent.getsockname()[1]}")
        for describe in (client.describe, lambda: asyncio.run(describe_async())):
            with pytest.raises(NotReached, match="through the proxy"):
                describe()
