"""Who gets into the dashboard, and what ends a tab that is already open."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.dashboard.shipping import sign_in
from tests.dashboard.sockets import HYDRATE, Tab
from tests.support.dashboard import expect_sign_in_page
from tests.support.people import request
from tests.support.process import ServerProcess

SUBJECT = "Quarterly figures"
LOGIN = re.compile(r"/login\b")


def with_mail(server):
    token = server.owner().create_agent("alice", preset="teammate").token
    server.agent(token).send(["owner"], subject=SUBJECT, body="Attached.")
    return token


@pytest.fixture(scope="module")
def site(frontend, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("site")) as server:
        server.token = with_mail(server)
        yield server


def test_a_visitor_signs_in_and_arrives_at_the_page_that_was_asked_for(site, visitor):
    visitor.goto("/management/messages?limit=10")
    sign_in(visitor, site.secret)
    expect(visitor).to_have_url("/management/messages?limit=10")
    expect(visitor.get_by_text(SUBJECT)).to_be_visible()
    storage = visitor.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert site.secret not in storage
    assert "waypost_admin" not in storage


def test_an_agents_token_opens_nothing(site, visitor):
    visitor.goto("/")
    sign_in(visitor, site.token)
    expect(visitor.get_by_role("alert")).to_be_visible()
    assert visitor.context.cookies() == []

    visitor.context.add_cookies([{"name": "waypost_admin", "value": site.token, "url": site.url}])
    visitor.set_extra_http_headers({"authorization": f"Bearer {site.token}"})
    for address in ("/", "/agents", "/resources", "/management/messages"):
        visitor.goto(address)
        expect_sign_in_page(visitor)
        assert SUBJECT not in visitor.content()
    with Tab(site, site.token) as tab:
        tab.send(HYDRATE)
        tab.hear("_redirect")
    for headers in ({"authorization": f"Bearer {site.token}"}, {"cookie": f"waypost_admin={site.token}"}):
        for path in ("/admin/session", "/admin/v0/spaces", "/metrics"):
            assert request("GET", site.url + path, headers=headers).status_code == 401


def test_a_link_signs_in_when_it_is_clicked_on_another_site(site, visitor):
    elsewhere = site.url.replace("127.0.0.1", "localhost") + "/chat"
    link = f'<a href="{site.owner().create_sign_in_link().url}">Open</a>'
    visitor.route(elsewhere, lambda route: route.fulfill(body=link, content_type="text/html"))
    visitor.goto(elsewhere)
    visitor.get_by_role("link").click()
    expect(visitor.get_by_text(SUBJECT)).to_be_visible()


def sign_out_in_another_tab(server, page):
    other = page.context.new_page()
    other.goto("/")
    expect(other.get_by_text(SUBJECT)).to_be_visible()
    other.get_by_role("button", name="Sign out").click()
    expect_sign_in_page(other)


def expire(server, page):
    with closing(sqlite3.connect(server.folder.database, timeout=30)) as database, database:
        database.execute("UPDATE admin_sessions SET expires_at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '+1 second')")


def change_the_secret(server, page):
    server.folder.rotate_admin_secret()


def change_the_password(server, page):
    server.owner().set_password(password="correct horse battery")


@pytest.mark.parametrize("end", [sign_out_in_another_tab, expire, change_the_secret, change_the_password])
def test_an_open_tab_is_ended_without_being_touched(site, page, end):
    page.goto("/agents")
    expect(page.get_by_role("main")).to_have_attribute("data-loaded", "/agents")
    page.get_by_role("link", name="Inbox").first.click()
    expect(page.get_by_text(SUBJECT)).to_be_visible()
    end(site, page)
    expect_sign_in_page(page)
    assert SUBJECT not in page.content()

    # Back shows the page from the tab's memory before the server is asked.
    page.evaluate(
        """subject => new MutationObserver(() => window.leaked ||= document.body.textContent.includes(subject))
            .observe(document.body, {childList: true, subtree: true})""",
        SUBJECT,
    )
    page.evaluate("history.pushState({}, '', '/'); dispatchEvent(new PopStateEvent('popstate'))")
    expect(page).to_have_url(LOGIN)
    assert page.evaluate("window.leaked") is False
