"""The MCP conformance suite and the TypeScript clients. It installs them from npm, so it is no default test:

uv run pytest tests/integrations/check_mcp_clients.py
"""

import json
import os
import re
import socket
import socketserver
import subprocess
import sysconfig
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from tests.support.cast import Owner
from tests.support.process import ServerProcess

PACKAGES = [
    "@modelcontextprotocol/conformance@0.2.0-alpha.12",
    "@modelcontextprotocol/sdk@1.32",
    "@modelcontextprotocol/client@2.6",
    "@modelcontextprotocol/inspector@2.19.0",
]
# Each scenario that needs no particular tool, prompt or resource.
SCENARIOS = [
    ("server-initialize", "2025-11-25"),
    ("ping", "2025-11-25"),
    ("tools-list", "2025-11-25"),
    ("dns-rebinding-protection", "2025-11-25"),
    ("tools-list", "2026-07-28"),
    ("dns-rebinding-protection", "2026-07-28"),
    ("http-header-validation", "2026-07-28"),
    ("server-stateless", "2026-07-28"),
]
# How the suite words a check that calls a tool which only its sample server has.
NOT_TESTABLE = "Not testable: server does not list the diagnostic tool"

IMPORTS = {
    "sdk": """
        import { Client } from "@modelcontextprotocol/sdk/client/index.js";
        import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
        import { auth } from "@modelcontextprotocol/sdk/client/auth.js";""",
    "client": 'import { Client, StreamableHTTPClientTransport, auth } from "@modelcontextprotocol/client";',
}
FIXED_TOKEN = "const options = { requestInit: { headers: { authorization: `Bearer ${given.token}` } } };"
# The owner's part is one call of the owner's API; tests/dashboard has it on the real page.
OAUTH = """
    const kept = {}, redirectUrl = "http://127.0.0.1/callback", serverUrl = `${given.url}/mcp`;
    const authProvider = {
        redirectUrl, clientMetadata: { client_name: "TypeScript", redirect_uris: [redirectUrl] },
        clientInformation: () => kept.client, saveClientInformation: (value) => { kept.client = value },
        tokens: () => kept.tokens, saveTokens: (value) => { kept.tokens = value },
        codeVerifier: () => kept.verifier, saveCodeVerifier: (value) => { kept.verifier = value },
        redirectToAuthorization: (value) => { kept.page = value },
    };
    await auth(authProvider, { serverUrl });
    const consentPage = new URL((await fetch(kept.page, { redirect: "manual" })).headers.get("location"));
    const allowed = await fetch(`${given.url}/admin/v0/oauth/grants/${consentPage.searchParams.get("request")}/allow`, {
        method: "POST", headers: { authorization: `Bearer ${given.secret}` }, body: JSON.stringify(given.consent),
    });
    const back = new URL((await allowed.json()).data.redirect_url).searchParams;
    await auth(authProvider, { serverUrl, authorizationCode: back.get("code"), iss: back.get("iss") });
    const first = kept.tokens.refresh_token;
    await auth(authProvider, { serverUrl });
    if (kept.tokens.refresh_token === first) throw new Error("it did not refresh");
    const options = { authProvider };
"""
SEND = """
    const client = new Client({ name: "check", version: "1" }, { versionNegotiation: { mode: "auto" } });
    const transport = new StreamableHTTPClientTransport(new URL(`${given.url}/mcp`), options);
    await client.connect(transport);
    await client.listTools();
    const mail = { recipient_ids: ["bob"], subject: "来自 TypeScript", body: "Hello" };
    const sent = await client.callTool({ name: "waypost_send", arguments: mail });
    console.log(JSON.stringify({ revision: transport.protocolVersion, ok: sent.structuredContent.ok }));
    await client.close();
"""


@pytest.fixture(scope="module")
def run(request):
    """Runs a Node program in a folder that holds the packages. Node comes from the development dependencies."""
    folder = request.config.cache.mkdir("mcp-clients")
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}

    def run(*command, **variables):
        return subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)

    installed = run("npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "--ignore-scripts", *PACKAGES)
    assert installed.returncode == 0, installed.stderr
    return run


class AddsToken(socketserver.BaseRequestHandler):
    """The suite can send no header of ours. Every other byte passes as it is, bad headers too."""

    def handle(self):
        header = f"authorization: Bearer {self.server.token}\r\n".encode()
        with socket.create_connection(self.server.upstream) as upstream:
            threading.Thread(target=self.pipe, args=[upstream, self.request, bytes], daemon=True).start()
            self.pipe(
                self.request, upstream, lambda data: re.sub(rb"^[A-Z]+ /\S* HTTP/1\.1\r\n", rb"\g<0>" + header, data)
            )

    @staticmethod
    def pipe(source, target, edit):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(edit(data))
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def proxy_url(tmp_path_factory):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), AddsToken) as proxy:
        origin = f"http://127.0.0.1:{proxy.server_address[1]}"
        with ServerProcess(tmp_path_factory.mktemp("data"), extra_origins=origin) as server:
            proxy.daemon_threads = True
            proxy.upstream, proxy.token = ("127.0.0.1", urlsplit(server.url).port), Owner(server).add("suite").token
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            yield f"{origin}/mcp"
            proxy.shutdown()


@pytest.mark.parametrize(("scenario", "revision"), SCENARIOS)
def test_the_conformance_suite_passes(run, proxy_url, tmp_path, scenario, revision):
    options = ["--url", proxy_url, "--scenario", scenario, "--spec-version", revision, "--output-dir", tmp_path]
    ran = run("node", "node_modules/.bin/conformance", "server", *options)
    checks = [check for report in tmp_path.rglob("checks.json") for check in json.loads(report.read_text())]
    failed = {check["id"]: check.get("errorMessage") for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert any(check["status"] == "SUCCESS" for check in checks), ran.stdout + ran.stderr
    assert {name: why for name, why in failed.items() if NOT_TESTABLE not in str(why)} == {}


@pytest.mark.parametrize("sign_in", [FIXED_TOKEN, OAUTH], ids=["fixed token", "OAuth"])
@pytest.mark.parametrize(("package", "revision"), [("sdk", "2025-11-25"), ("client", "2026-07-28")])
def test_a_typescript_client_sends_mail(run, server, owner, alice, bob, package, revision, sign_in):
    consent = {"space_id": owner.space_id, "actor_id": alice.actor_id, "preset": "teammate"}
    given = {"url": server.url, "token": alice.token, "secret": server.secret, "consent": consent}
    program = f"{IMPORTS[package]}\nconst given = JSON.parse(process.env.GIVEN);\n{sign_in}\n{SEND}"
    ran = run("node", "--input-type=module", "--eval", program, GIVEN=json.dumps(given))
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == {"revision": revision, "ok": True}
    assert bob.subjects() == ["来自 TypeScript"]


def test_the_inspector_lists_mail(run, alice, bob, tmp_path):
    alice.send("bob", subject="For the inspector")
    target = [f"{bob.url}/mcp", "--transport", "http", "--header", f"Authorization: Bearer {bob.token}"]
    call = ["--method", "tools/call", "--tool-name", "waypost_mail"]
    ran = run("node", "node_modules/.bin/mcp-inspector", "--cli", *target, *call, HOME=str(tmp_path))
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["structuredContent"]["data"]["items"][0]["subject"] == "For the inspector"
