"""Each of Reflex's unsafe defaults, tried against the running server."""

import json
import re
import subprocess
import sys
import uuid
from contextlib import ExitStack

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.dashboard.sockets import HYDRATE, Tab, cookie_of
from tests.support.cast import Owner
from tests.support.people import request
from tests.support.process import ServerProcess, environment, wait_until
from waypost.contract import limits
from waypost.server import BUILT_FRONTEND
from waypost.server.build import CHECKOUT

SUBJECT = "The vault's combination"
LIST_HANDLERS = """
from reflex_base.registry import RegistrationContext
import waypost.waypost
print(*RegistrationContext.get().event_handlers)
"""


@pytest.fixture(scope="module")
def site(frontend, tmp_path_factory):
    """It starts in a folder whose `rxconfig.py` must not be run, with variables left over from another Reflex app."""
    folder = tmp_path_factory.mktemp("working")
    (folder / "rxconfig.py").write_text("raise SystemExit('a stranger is running')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFLEX_STATE_MANAGER_MODE", "disk")
        patch.setenv("REFLEX_CORS_ALLOWED_ORIGINS", "*")
        server = ServerProcess(tmp_path_factory.mktemp("site"), cwd=folder)
    with server:
        server.agent(server.owner().create_agent("alice").token).send(subject=SUBJECT, body="12-34-56")
        yield server
    assert [file.name for file in folder.iterdir()] == ["rxconfig.py"]


@pytest.fixture(scope="module")
def handlers():
    return subprocess.check_output([sys.executable, "-c", LIST_HANDLERS], cwd=CHECKOUT, text=True).split()


def handler(handlers, ending):
    [name] = [name for name in handlers if name.endswith(ending)]
    return name


def read_inbox(tab):
    tab.send(HYDRATE)
    tab.hear(SUBJECT)


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://127.0.0.1:1", "null", None])
def test_a_socket_from_another_origin_is_refused(site, origin):
    with pytest.raises(InvalidStatus, match="403"), Tab(site, cookie_of(site), origin=origin):
        pass


def test_every_event_is_turned_away_without_a_sign_in(site, handlers):
    assert len(handlers) > 50
    with Tab(site) as tab:
        for name in handlers:
            tab.send(name, "/agents")
            assert "/login?next=%2Fagents" in tab.hear("_redirect"), name
    assert SUBJECT not in tab.heard


def test_claiming_the_sign_in_page_or_a_sign_ins_id_opens_nothing(site, handlers):
    cookie = cookie_of(site)
    report = request("GET", f"{site.url}/admin/session", headers={"cookie": f"waypost_admin={cookie}"})
    sign_in_id = report.json()["data"]["session_id"]
    with Tab(site, sign_in_id) as tab:
        tab.send(handler(handlers, "page_state.load"), "/login", route="/")
        tab.send(HYDRATE, router={"headers": {"cookie": sign_in_id}})
        tab.hear("_redirect")
    assert SUBJECT not in tab.heard


@pytest.mark.slow
def test_guesses_on_the_invitation_page_are_limited_for_each_address_behind_a_proxy(start_site):
    site = start_site(public_origin="https://mail.example")
    code = Owner(site).call("person.invite", name="dana").code

    def page(tab, code):
        tab.send(HYDRATE, f"/invitation?code={code}", router={"ip": uuid.uuid4().hex})
        return tab.hear("other_language_href")

    guesser, dana = ({"x-forwarded-for": f"192.0.2.{number}"} for number in (1, 2))
    with Tab(site, headers=guesser) as tab:
        assert any("Too many tries" in page(tab, "wrong") for _ in range(200))
        assert "You are invited" not in page(tab, code)
    with Tab(site, headers=dana) as tab:
        assert "You are invited" in page(tab, code)
    assert cookie_of(site)


def test_a_tabs_token_does_not_give_its_state_to_another_sign_in_or_to_none(site):
    cookie = cookie_of(site)
    with Tab(site, cookie) as first:
        read_inbox(first)

    def state_on_taking_over(cookie):
        with Tab(site, cookie, token=first.token) as second:
            second.send(HYDRATE, "/agents")
            return second.hear("is_hydrated")

    assert SUBJECT in state_on_taking_over(cookie)
    assert SUBJECT not in state_on_taking_over(cookie_of(site))
    assert SUBJECT not in state_on_taking_over(None)


def test_no_cookie_or_mail_reaches_the_log_or_reflexs_files(site):
    cookie, logged_before = cookie_of(site), site.log
    with Tab(site, cookie) as tab:
        read_inbox(tab)
        tab.send("no.such_event", text=SUBJECT)
        wait_until(lambda: site.log != logged_before)
    files = [file for file in (site.folder.path / ".reflex").rglob("*") if file.is_file()]
    written = site.log.encode() + b"".join(file.read_bytes() for file in files)
    assert cookie not in tab.heard
    assert cookie.encode() not in written
    assert SUBJECT.encode() not in written
    assert not [file for file in files if ".states" in file.parts]


def test_setvar_does_not_run(site, handlers):
    with Tab(site, cookie_of(site)) as tab:
        read_inbox(tab)
        tab.send("reflex___state____state.setvar", var_name="is_hydrated", value="by setvar")
        tab.send("reflex___state____state.set_is_hydrated", value="in the open")
        tab.hear("in the open")
    assert "by setvar" not in tab.heard


def test_nothing_is_pushed_to_a_socket_after_its_sign_in_ends(site):
    cookie = cookie_of(site)
    alice = site.agent(site.owner().create_agent("carol").token)
    with Tab(site, cookie) as tab:
        read_inbox(tab)
        alice.send(subject="Before the end", body="Hello")
        tab.hear("Before the end")
        request(
            "DELETE", f"{site.url}/admin/session", headers={"cookie": f"waypost_admin={cookie}", "origin": site.url}
        )
        alice.send(subject="After the end", body="Hello")
        with pytest.raises(ConnectionClosed):
            tab.hear("After the end")


def upload(site, handlers, token, **headers):
    headers |= {"reflex-client-token": token, "reflex-event-handler": handler(handlers, "uploads.attach")}
    arguments = {"__reflex_event_args": json.dumps({"draft": "new"})}
    files = {"files": ("plan.txt", b"the plan")}
    return request("POST", f"{site.url}/_upload", data=arguments, files=files, headers=headers)


def test_an_upload_needs_a_sign_in_and_our_origin_and_is_never_served_back(site, handlers):
    cookie = cookie_of(site)
    signed_in = {"cookie": f"waypost_admin={cookie}"}
    with Tab(site, cookie) as tab:
        read_inbox(tab)
        assert upload(site, handlers, tab.token, origin=site.url).status_code == 401
        assert upload(site, handlers, tab.token, **signed_in).status_code == 403
        assert site.owner().inspect(kind="blobs").items == []
        assert "plan.txt" in upload(site, handlers, tab.token, origin=site.url, **signed_in).text
    (site.folder.path / ".reflex" / "uploaded_files" / "left.txt").write_text("left behind")
    assert request("GET", f"{site.url}/_upload/left.txt", headers=signed_in).status_code == 404


def test_a_duplicated_tab_can_upload_too(site, handlers):
    cookie = cookie_of(site)
    with Tab(site, cookie) as first, Tab(site, cookie, token=first.token) as duplicate:
        read_inbox(duplicate)
        [token] = re.findall(r'"new_token", ?"([^"]+)"', duplicate.heard)
        assert "plan.txt" in upload(site, handlers, token, origin=site.url, cookie=f"waypost_admin={cookie}").text


@pytest.mark.parametrize("path", ["/ping", "/_upload", "/admin/session", "/v0/describe"])
def test_no_answer_lets_another_origin_read_it(site, path):
    asking = {"origin": "http://localhost:1", "access-control-request-method": "POST"}
    for method in ("GET", "OPTIONS"):
        assert "access-control-allow-origin" not in request(method, site.url + path, headers=asking).headers


@pytest.mark.parametrize(
    ("path", "status"), [("/", 200), ("/login", 200), ("/agents", 200), ("/messages/any", 200), ("/nowhere", 404)]
)
def test_every_page_has_a_strict_policy(site, path, status):
    answer = request("GET", site.url + path)
    policy = dict(rule.split(" ", 1) for rule in answer.headers["content-security-policy"].split("; "))
    assert answer.status_code == status
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert "unsafe" not in policy["script-src"]


def test_the_frontend_calls_back_to_whichever_trusted_name_it_came_from(site):
    [chunk] = (BUILT_FRONTEND / "client" / "assets").glob("reflex-env-*.js")
    for url in (site.url, site.url.replace("127.0.0.1", "localhost")):
        script = request("GET", f"{url}/assets/{chunk.name}").text
        assert f"{url.replace('http', 'ws')}/_event" in script
        assert f"{url}/_upload" in script


@pytest.mark.slow
def test_building_the_pages_opens_no_store_and_publishes_no_setting(tmp_path):
    program = """
import reflex as rx, waypost.waypost
from reflex.compiler.utils import compile_state
waypost.waypost.app._compile(dry_run=True, use_rich=False)
print(compile_state(rx.State))
"""
    secret = "a-secret-that-must-stay-on-the-server"
    variables = environment(data=tmp_path / "data", admin_secret=secret) | {"REFLEX_WEB_WORKDIR": str(tmp_path / "web")}
    public = subprocess.check_output([sys.executable, "-c", program], cwd=CHECKOUT, env=variables, text=True)
    assert "is_hydrated" in public
    assert secret not in public
    assert str(tmp_path) not in public
    assert not (tmp_path / "data").exists()


def test_a_signed_out_socket_may_say_little_and_a_signed_in_one_may_say_more(site):
    with Tab(site) as tab, pytest.raises(ConnectionClosed):
        tab.send(HYDRATE, padding="x" * 300_000)
        tab.hear("_redirect")
    with Tab(site, cookie_of(site)) as tab:
        tab.send(HYDRATE, router={"padding": "x" * 300_000})
        tab.hear("delta")


def test_signed_out_sockets_are_few_and_never_shut_the_owner_out(site):
    with ExitStack() as visitors:
        with pytest.raises(InvalidStatus):
            for _ in range(limits.MAX_SIGNED_OUT_SOCKETS + 1):
                visitors.enter_context(Tab(site))
        with Tab(site, cookie_of(site)) as tab:
            tab.send(HYDRATE)
            tab.hear("delta")
