"""Consent, cards, webhooks and notifications in Chromium. The OAuth client is the official MCP SDK's."""

import base64
import queue
from contextlib import closing

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from axe_playwright_python.sync_playwright import Axe
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.integrations.conftest import EVERYTHING_ON
from tests.integrations.receiver import Receiver
from tests.integrations.test_oauth import App, query_of
from tests.support.cast import ALL_SCOPES, Owner
from tests.support.dashboard import Tab
from tests.support.process import ServerProcess
from tests.support.wire import http


@pytest.fixture(scope="module")
def site(frontend, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("site"), **EVERYTHING_ON) as server:
        yield server


@pytest.fixture
def owner(site):
    return Owner(site)


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


def expect_accessible(page):
    findings = Axe().run(page).response["violations"]
    assert [each["id"] for each in findings if each["impact"] in ("serious", "critical")] == []


@pytest.mark.slow
def test_the_official_client_connects_through_consent_refreshes_and_is_cut_off_by_revoke(site, owner, visitor, faults):
    # The client stops listening once it has the code, before the browser asks it for an icon.
    faults.allow("ERR_CONNECTION_REFUSED")
    pages_to_open, url = queue.Queue(), f"{site.url}/mcp"

    async def open_url(address):
        pages_to_open.put(address)

    auth = BrowserAuth("<b>Cloud</b>", open_url=open_url)

    async def describe():
        async with (
            httpx2.AsyncClient(auth=auth, timeout=60, trust_env=False) as session,
            Client(streamable_http_client(url, http_client=session)) as client,
        ):
            return (await client.call_tool("waypost_describe", {})).structured_content["data"]

    with start_blocking_portal() as portal:
        described = portal.start_task_soon(describe)
        visitor.goto(pages_to_open.get(timeout=60))
        expect(visitor.locator("[name=next]")).not_to_have_value("")
        visitor.locator("[name=admin_secret]").fill(site.secret)
        visitor.keyboard.press("Enter")
        expect(visitor.get_by_text("<b>Cloud</b>")).to_be_visible()
        expect(visitor.locator("dd strong")).to_contain_text("127.0.0.1:")
        visitor.locator("main").get_by_role("combobox", name="Space").select_option(owner.space_id)
        expect(visitor.locator(f"main[data-loaded*='{owner.space_id}']")).to_be_visible()
        visitor.get_by_label("Name").fill("Cloud")
        visitor.locator("[value=assistant]").check()
        expect_accessible(visitor)
        visitor.get_by_role("button", name="Allow").dblclick()
        who = described.result(60)
        assert (who["handle"], who["space_id"], "message.read" in who["scopes"]) == ("cloud", owner.space_id, True)

        first = portal.call(auth.for_server(url).get_tokens)
        assert portal.call(auth.for_server(url).refresh).refresh_token != first.refresh_token
        assert portal.call(describe)["handle"] == owner.add("fixed").over("mcp").describe().directory[0].handle

        # In a new tab, since the double click may still be leading the first one away.
        tab = Tab(visitor.context.new_page(), owner.space_id)
        tab.go(f"/agents/{who['actor_id']}", tab="connections").open_dialog("Revoke")
        tab.submit("Revoke")
        cut_off = portal.start_task_soon(describe)
        assert pages_to_open.get(timeout=60), "it must ask the owner again"
        assert cut_off.cancel()


@pytest.mark.slow
def test_denying_sends_the_app_away_with_nothing(page, owner, receiver):
    request = App(owner, receiver.url).ask(redirect_uri=receiver.url).headers["location"]
    page.goto(request)
    page.get_by_role("button", name="Deny").click()
    page.wait_for_url(f"{receiver.url}?*")
    assert query_of(page.url) == {"error": "access_denied", "state": "a&b", "iss": owner.url}
    page.goto(request)
    expect(page.get_by_text("This request was answered or has expired")).to_be_visible()


@pytest.mark.slow
def test_an_app_may_act_as_an_agent_that_exists(page, owner, receiver):
    alice, app = owner.add("alice"), App(owner, receiver.url)
    page.goto(f"{app.ask(redirect_uri=receiver.url).headers['location']}&space={owner.space_id}")
    page.get_by_label("It acts as").select_option(alice.actor_id)
    expect(page.get_by_label("Name")).to_be_hidden()
    page.get_by_role("button", name="Allow").click()
    page.wait_for_url(f"{receiver.url}?*")
    issued = app.redeem(query_of(page.url)["code"], redirect_uri=receiver.url)
    assert issued["scope"] == "message.send" and len(owner.inspect("tokens", actor_id=alice.actor_id)) == 2


def test_a_card_is_published_and_withdrawn_on_the_agents_page(page, owner):
    page.goto(f"/agents/{owner.add('bob').actor_id}?space={owner.space_id}")
    page.get_by_label("What it does").fill("Reviews plans")
    page.get_by_role("button", name="Publish card").click()
    address = page.get_by_role("textbox", name="Card address").input_value()
    assert http.get(address).json()["description"] == "Reviews plans"
    page.get_by_role("button", name="Withdraw card").click()
    expect(page.get_by_role("button", name="Publish card")).to_be_visible()
    assert http.get(address).status_code == 404


def test_a_webhooks_tries_appear_as_they_are_made(page, owner, receiver):
    alice, bob = owner.add("alice"), owner.token_for(owner.add("bob"), ALL_SCOPES)
    delivery = {"url": receiver.url, "secret": "whsec_" + base64.b64encode(b"k" * 32).decode()}
    bob.call("subscription.upsert", event_types=["waypost.message.committed.v1"], delivery=delivery)
    page.goto(f"/agents/{bob.actor_id}?space={owner.space_id}")
    expect(page.get_by_text("No event has been tried yet.")).to_be_visible()
    receiver.answers = [200, 401]
    for _ in range(2):
        alice.send("bob")
    for text in ("HTTP 200", "HTTP 401", "Paused"):
        expect(page.get_by_text(text)).to_be_visible()
    assert delivery["secret"] not in page.content()
    expect_accessible(page)


def test_a_notification_address_is_added_tested_changed_and_removed(page, owner, receiver):
    page.goto(f"/management/settings?space={owner.space_id}")
    page.get_by_role("button", name="Add an address").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Apprise address").fill(f" json://me:hunter2@127.0.0.1:{receiver.port}/ ")
    dialog.get_by_label("Name").fill("My phone")
    dialog.get_by_role("button", name="Save").dblclick()
    expect(dialog).to_be_hidden()

    receiver.answers = [401]
    for outcome in ("My phoneLast try failed", "My phoneLast one accepted"):
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text(outcome)).to_be_visible()
        expect(page.get_by_role("main").get_by_text("refused the user name")).to_have_count(int("failed" in outcome))
    assert len(receiver.received) == 2 and "hunter2" not in page.content()
    expect_accessible(page)

    page.get_by_role("button", name="Change options").click()
    dialog.get_by_label("Daily").check()
    dialog.get_by_label("Include subjects").check()
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Other mail daily · With subjects")).to_be_visible()
    page.get_by_role("button", name="Remove address").click()
    dialog.get_by_role("button", name="Remove address").click()
    expect(page.get_by_text("Nothing is sent anywhere.")).to_be_visible()
