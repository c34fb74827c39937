"""What the authorization server grants and refuses. The whole flow in a browser is in tests/dashboard."""

import base64
import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.cast import Owner
from tests.support.timing import clock_ahead
from tests.support.wire import http, post_mcp, refused
from waypost.core.integrations.oauth.exchange import MAX_EARLIER_SECRETS
from waypost.core.integrations.oauth.requests import MAX_UNANSWERED

# Nothing ever follows a redirect to it.
REDIRECT = "https://app.test/callback?tenant=7"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def register(url, *redirects, **fields):
    fields |= {"client_name": "Cloud assistant", "redirect_uris": list(redirects or [REDIRECT])}
    return http.post(f"{url}/oauth/register", json=fields)


class App:
    def __init__(self, owner, redirect=REDIRECT):
        self.owner, self.url = owner, owner.url
        registered = register(self.url, redirect).json()
        self.identity = {name: registered[name] for name in ("client_id", "client_secret")}

    def ask(self, **changed):
        params = {
            "client_id": self.identity["client_id"],
            "response_type": "code",
            "redirect_uri": REDIRECT,
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "state": "a&b",
            "resource": f"{self.url}/mcp",
        }
        return http.get(f"{self.url}/oauth/authorize", params=params | changed)

    def grant_id(self, **changed):
        return query_of(self.ask(**changed).headers["location"])["request"]

    def allow(self, grant_id=None, **choice):
        fields = choice or {"display_name": "Cloud", "preset": "assistant"}
        return self.owner.call(
            "oauth.allow", grant_id=grant_id or self.grant_id(), space_id=self.owner.space_id, **fields
        )

    def code(self):
        return query_of(self.allow().redirect_url)["code"]

    def trade(self, **form):
        return http.post(f"{self.url}/oauth/token", data=self.identity | {"resource": f"{self.url}/mcp"} | form).json()

    def redeem(self, code, **changed):
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": REDIRECT, "code_verifier": VERIFIER}
        return self.trade(**form | changed)

    def connect(self):
        return self.redeem(self.code())

    def refresh(self, issued, **changed):
        return self.trade(grant_type="refresh_token", refresh_token=issued["refresh_token"], **changed)

    def works(self, issued):
        return post_mcp(self.url, issued["access_token"], "tools/list", {}).status_code == 200


@pytest.fixture
def app(owner):
    return App(owner)


def test_it_is_off_until_asked_for(start_server):
    server = start_server()
    for path in ("oauth-protected-resource", "oauth-protected-resource/mcp", "oauth-authorization-server"):
        assert http.get(f"{server.url}/.well-known/{path}").status_code == 404
    assert "WAYPOST_OAUTH" in register(server.url).text
    assert post_mcp(server.url, "none", "tools/list", {}).headers["www-authenticate"] == "Bearer"


def test_consent_gives_an_ordinary_token_with_the_owners_choice_of_rights(owner, app, alice, server):
    grant_id = app.grant_id(scope="space.observe message.read")
    request = owner.call("oauth.request", grant_id=grant_id)
    assert (request.client_name, request.redirect_host) == ("Cloud assistant", "app.test")
    back = query_of(app.allow(grant_id, actor_id=alice.actor_id).redirect_url)
    assert back == {"tenant": "7", "code": back["code"], "state": "a&b", "iss": owner.url}

    issued = app.redeem(back["code"])
    described = replace(alice, token=issued["access_token"]).over("mcp").describe()
    assert (described.handle, described.scopes, issued["scope"]) == ("alice", ["message.send"], "message.send")
    assert len(owner.inspect("tokens", actor_id=alice.actor_id)) == 2
    assert alice.over("mcp").describe().capabilities.oauth, "a fixed token works beside it"
    stored = b"".join(path.read_bytes() for path in server.folder.path.iterdir() if path.is_file())
    for secret in (back["code"], issued["access_token"], *issued["refresh_token"].split(".")):
        assert secret not in repr(owner.inspect("audit")) + server.log and secret.encode() not in stored


def test_only_the_owner_answers_once_and_only_for_an_agent_of_the_space(owner, app, alice, outsider):
    grant_id = app.grant_id()
    assert alice.request("POST", f"/admin/v0/oauth/grants/{grant_id}/allow", json={}).status_code == 401
    for code, actor_id in (("FORBIDDEN", owner.actor_id), ("NOT_FOUND", outsider.actor_id)):
        with refused(code):
            app.allow(grant_id, actor_id=actor_id)
    assert query_of(owner.call("oauth.deny", grant_id=grant_id).redirect_url)["error"] == "access_denied"
    with refused("NOT_FOUND"):
        app.allow(grant_id)


@pytest.mark.both_engines
def test_a_code_works_once_even_when_raced(app):
    code = app.code()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(app.redeem, [code] * 4))
    assert sorted(answer.get("error", "issued") for answer in answers) == ["invalid_grant"] * 3 + ["issued"]


def test_a_wrong_verifier_redirect_resource_or_client_is_refused(owner, app):
    code = app.code()
    assert app.redeem(code, code_verifier="w" * 50)["error"] == "invalid_grant"
    assert app.redeem(code, redirect_uri="https://other.test/callback")["error"] == "invalid_request"
    assert app.redeem(code, resource="https://other.test/mcp")["error"] == "invalid_target"
    assert app.redeem(code, client_secret="wrong")["error"] == "invalid_client"
    assert App(owner).redeem(code)["error"] == "invalid_grant"
    issued = app.redeem(code)
    assert app.refresh(issued, resource="https://other.test/mcp")["error"] == "invalid_target"
    assert App(owner).refresh(issued)["error"] == "invalid_grant"
    assert app.works(issued)


def test_a_request_for_another_redirect_goes_nowhere_and_other_faults_go_back_to_the_client(app):
    for changed in ({"redirect_uri": "https://app.test/other"}, {"client_id": "unknown"}, {"state": "\0"}):
        answer = app.ask(**changed)
        assert answer.status_code == 400 and "location" not in answer.headers
    for changed, error in (
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge": ""}, "invalid_request"),
    ):
        back = query_of(app.ask(**changed).headers["location"])
        assert (back["error"], back["state"], back["iss"]) == (error, "a&b", app.url)


def test_a_loopback_redirect_may_take_any_port_and_nothing_else(owner):
    app = App(owner, "http://127.0.0.1/callback")
    assert app.grant_id(redirect_uri="http://127.0.0.1:50123/callback")
    for other in ("http://127.0.0.1:50123/other", "http://127.0.0.2:50123/callback", "https://127.0.0.1:1/callback"):
        assert app.ask(redirect_uri=other).status_code == 400


@pytest.mark.parametrize(
    "redirect",
    ["javascript:alert(1)", "data:text/html,hi", "http://app.test/", "https://app.test/#a", "https://a@b.test/"],
)
def test_a_redirect_that_a_browser_would_run_or_leak_is_not_registered(server, redirect):
    assert register(server.url, REDIRECT, redirect).json()["error"] == "invalid_redirect_uri"


def test_a_refresh_leaves_the_old_access_token_and_revoke_still_hits_the_token_that_was_listed(owner, app):
    first = app.connect()
    [token] = owner.inspect("tokens")
    second = app.refresh(first)
    assert (app.works(first), app.works(second)) == (True, True)

    owner.call("token.revoke", token_id=token.token_id)
    for issued in (first, second):
        assert not app.works(issued) and app.refresh(issued)["error"] == "invalid_grant"


def test_it_offers_offline_access_and_a_refresh_may_repeat_any_scope_which_widens_nothing(app):
    assert http.get(f"{app.url}/.well-known/oauth-authorization-server").json()["scopes_supported"] == [
        "offline_access"
    ]
    asked = "mcp offline_access space.observe mcp"
    issued = app.redeem(query_of(app.allow(app.grant_id(scope=asked)).redirect_url)["code"])
    assert app.refresh(issued, scope=asked)["scope"] == issued["scope"]


@pytest.mark.both_engines
def test_a_client_that_refreshes_without_end_fills_no_table_and_leaves_an_idle_conversation_its_turn(app):
    shared = app.connect()
    idle, busy = app.refresh(shared), app.refresh(shared)
    for _ in range(MAX_EARLIER_SECRETS + 1):
        busy = app.refresh(busy)
    assert not app.works(shared) and app.works(app.refresh(idle))


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
def test_a_client_may_revoke_its_own_token(owner, app, kind):
    issued = app.connect()
    app.refresh(issued)
    for who, works_afterwards in ((App(owner), True), (app, False)):
        assert http.post(f"{app.url}/oauth/revoke", data=who.identity | {"token": issued[kind]}).status_code == 200
        assert app.works(issued) is works_afterwards


def test_time_ends_secrets_requests_and_codes_and_a_copied_refresh_token_ends_the_connection(own_server):
    app = App(Owner(own_server))
    unanswered, unused_code, idle, copied = app.grant_id(), app.code(), app.connect(), app.connect()
    successor, shared = app.refresh(copied), app.connect()
    one = app.refresh(shared)

    # Two conversations hold one login, and the second refreshes a little later.
    own_server.restart(**clock_ahead(11))
    other = app.refresh(shared)
    assert all(map(app.works, (shared, one, other)))

    own_server.restart(**clock_ahead(75))
    assert app.refresh(copied)["error"] == app.refresh(successor)["error"] == "invalid_grant"

    own_server.restart(**clock_ahead(3700))
    with refused("NOT_FOUND"):
        app.allow(unanswered)
    assert app.redeem(unused_code)["error"] == "invalid_grant"
    for issued in (idle, one, other):
        assert not app.works(issued) and app.works(app.refresh(issued))


def test_strangers_fill_no_table_and_push_out_no_connected_client(owner, app):
    issued, stranger = app.connect(), App(owner)
    for _ in range(MAX_UNANSWERED):
        register(app.url)
    assert stranger.ask().status_code == 400
    assert app.works(app.refresh(issued))
    assert register(app.url, software_id="x" * 20_000).status_code == 413
