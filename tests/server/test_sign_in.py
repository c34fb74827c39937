"""Signing in and out, over plain HTTP."""

import httpx
import pytest

from tests.support.process import ServerProcess, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("data")) as server:
        yield server


def browser_of(server, **headers):
    return httpx.Client(base_url=server.url, headers=headers, timeout=60)


@pytest.fixture
def browser(server):
    return browser_of(server)


def sign_in(browser, secret, **headers):
    return browser.post("/admin/session", json={"admin_secret": secret}, headers=headers)


def test_the_secret_gives_a_cookie_that_scripts_and_other_sites_cannot_use(server, browser):
    answer = sign_in(browser, f"{server.secret}\n")
    assert set(answer.headers["set-cookie"].split("; ")[1:]) == {
        "HttpOnly",
        "Max-Age=28800",
        "Path=/",
        "SameSite=Strict",
    }
    assert browser.cookies["waypost_admin"] not in answer.text
    assert browser.get("/admin/session").json()["data"] == answer.json()["data"]
    assert browser.get("/admin/v0/spaces").is_success
    assert browser.get("/v0/describe").status_code == 401


def test_neither_secret_nor_cookie_is_stored_or_logged(server, browser):
    sign_in(browser, server.secret)
    files = [file for file in server.folder.path.rglob("*") if file.is_file() and file != server.folder.secret_file]
    kept = b"".join(file.read_bytes() for file in files) + server.log.encode()
    assert browser.get("/admin/session").json()["data"]["session_id"].encode() in kept
    assert server.secret.encode() not in kept
    assert browser.cookies["waypost_admin"].encode() not in kept


def test_signing_out_ends_that_sign_in_alone(server, browser):
    other = browser_of(server)
    sign_in(other, server.secret)
    cookie = sign_in(browser, server.secret).cookies["waypost_admin"]
    assert browser.delete("/admin/session").status_code == 403
    assert browser.delete("/admin/session", headers={"origin": server.url}).is_success
    assert not browser.cookies
    assert browser.get("/admin/session", headers={"cookie": f"waypost_admin={cookie}"}).status_code == 401
    assert other.get("/admin/session").is_success


@pytest.mark.parametrize(
    "headers",
    [
        {"content-type": "application/json"},
        {"content-type": "application/json", "origin": "http://localhost:1"},
        {"content-type": "application/json", "origin": "null"},
        {"content-type": "text/plain", "origin": "OWN"},
    ],
)
def test_a_write_by_cookie_needs_our_origin_and_json(server, browser, headers):
    sign_in(browser, server.secret)
    headers = {name: value.replace("OWN", server.url) for name, value in headers.items()}
    assert browser.post("/admin/v0/spaces", content='{"display_name": "x"}', headers=headers).status_code == 403


def test_another_sites_form_cannot_sign_in(server, browser):
    answer = browser.post(
        "/admin/session", data={"admin_secret": server.secret}, headers={"origin": "https://a.example"}
    )
    assert (answer.status_code, dict(answer.cookies)) == (403, {})


@pytest.mark.parametrize("path", ["/", "/health", "/admin/session", "/mcp", "/metrics"])
def test_an_unknown_host_gets_nothing(browser, path):
    assert browser.get(path, headers={"host": "rebound.example"}).json()["error"]["code"] == "FORBIDDEN"


@pytest.mark.parametrize(
    ("wanted", "location"),
    [
        ("/agents?space=a&q=%E8%AE%BE", "/agents?space=a&q=%E8%AE%BE"),
        ("/?q=设", "/?q=%E8%AE%BE"),
        *((elsewhere, "/") for elsewhere in ["", "//a.example", "/\\a.example", "/\t/a.example", "https://a.example"]),
    ],
)
def test_the_form_leads_only_to_our_own_pages(server, browser, wanted, location):
    answer = browser.post("/admin/session", data={"admin_secret": server.secret, "next": wanted})
    assert (answer.status_code, answer.headers["location"]) == (303, location)


def test_a_wrong_secret_in_the_form_leads_back_to_it(browser):
    answer = browser.post("/admin/session", data={"admin_secret": "密" * 100, "next": "/agents"})
    assert answer.headers["location"] == "/login?error=UNAUTHENTICATED&next=%2Fagents"
    assert not answer.cookies


@pytest.mark.parametrize(
    ("body", "media_type", "code"),
    [
        (b"{", "application/json", "INVALID_ARGUMENT"),
        (b'{"admin_secret": 1}', "application/json", "INVALID_ARGUMENT"),
        (b'{"admin_secret": "x"}', "text/plain", "INVALID_ARGUMENT"),
        pytest.param(b" " * (1 << 21), "application/json", "RESOURCE_LIMIT", id="oversize"),
    ],
)
def test_a_malformed_sign_in_is_refused_by_name(browser, body, media_type, code):
    answer = browser.post("/admin/session", content=body, headers={"content-type": media_type})
    assert answer.json()["error"]["code"] == code


def test_a_link_signs_in_once_and_a_preview_does_not_use_it_up(server, browser):
    link = server.owner().create_sign_in_link().url
    assert not httpx.head(link).cookies
    assert browser.get(link).headers["location"] == "/"
    assert browser.get("/admin/session").is_success
    second = httpx.get(link)
    assert (second.headers["location"], dict(second.cookies)) == ("/login?error=LINK_EXPIRED", {})
    assert link.partition("=")[2] not in server.log


def test_ten_failures_a_minute_shut_out_an_address_whatever_it_claims_to_be(tmp_path):
    with ServerProcess(tmp_path) as server:
        browser = browser_of(server)
        tries = [sign_in(browser, "wrong", **{"x-forwarded-for": f"192.0.2.{n}"}).status_code for n in range(11)]
        assert tries == [401] * 10 + [429]
        assert "retry-after" in sign_in(browser, server.secret).headers
        by_form = browser.post("/admin/session", data={"admin_secret": server.secret})
        assert by_form.headers["location"] == "/login?error=RATE_LIMITED"


def test_behind_a_proxy_the_limit_is_for_each_visitor_and_the_cookie_is_secure(tmp_path):
    with ServerProcess(tmp_path, public_origin="https://mail.example") as server:
        proxy = httpx.Client(base_url=server.url, headers={"host": "mail.example"})
        tries = [sign_in(proxy, "wrong", **{"x-forwarded-for": "192.0.2.1"}).status_code for _ in range(11)]
        assert tries[-2:] == [401, 429]
        assert "; Secure" in sign_in(proxy, server.secret, **{"x-forwarded-for": "192.0.2.2"}).headers["set-cookie"]


def test_a_password_signs_in_and_a_change_of_it_or_the_secret_ends_every_sign_in(tmp_path):
    password = "很长的口令" * 10
    with ServerProcess(tmp_path) as server:
        browser = browser_of(server)
        sign_in(browser, server.secret)
        server.owner().set_password(password=password)
        assert browser.get("/admin/session").status_code == 401
        assert sign_in(browser, password[:-1]).status_code == 401
        assert sign_in(browser, password).is_success
        server.folder.rotate_admin_secret()
        assert browser.get("/admin/session").status_code == 401
        assert sign_in(browser, password).status_code == 401


def test_use_does_not_extend_a_sign_in(tmp_path):
    with ServerProcess(tmp_path, sign_in_hours=1 / 3600) as server:
        cookie = sign_in(browser_of(server), server.secret).headers["set-cookie"].partition(";")[0]
        wait_until(lambda: browser_of(server, cookie=cookie).get("/admin/session").status_code == 401)
