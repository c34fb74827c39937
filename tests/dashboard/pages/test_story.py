"""From an empty store to a conversation, with the official MCP client as the agents."""

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.support.dashboard import Tab
from tests.support.process import wait_until
from tests.support.timing import parked_waits
from tests.support.wire import bearer


async def call_tool(url, token, tool, arguments):
    async with (
        httpx2.AsyncClient(headers=bearer(token), timeout=60, trust_env=False) as session,
        Client(streamable_http_client(f"{url}/mcp", http_client=session)) as client,
    ):
        answer = await client.call_tool(f"waypost_{tool}", arguments)
    assert not answer.is_error, answer.content
    return answer.structured_content["data"]


def test_an_owner_connects_two_agents_watches_them_write_and_answers_one(start_site, open_browser):
    site = start_site()
    tab = Tab(open_browser(site, signed_in=False), None)
    page = tab.page
    page.goto("/")
    expect(tab.main).to_have_attribute("data-loaded", "/login")
    page.get_by_label("Admin secret or password").fill(site.secret)
    tab.button("Sign in").click()
    expect(page.get_by_role("heading", name="Connect your first agent")).to_be_visible()

    with start_blocking_portal() as portal:

        def start(token, tool, **arguments):
            return portal.start_task_soon(call_tool, site.url, token, tool, arguments)

        def connect(name):
            tab.open_dialog("Connect an agent")
            tab.dialog.get_by_label("Name", exact=True).fill(name)
            tab.dialog.get_by_role("radio", name="Teammate").check()
            tab.button("Create agent").click()
            token = tab.new_token()
            expect(tab.dialog.get_by_label("Set-up text", exact=True)).to_contain_text(f"{site.url}/mcp")
            expect(tab.dialog).to_contain_text("No call seen yet")
            assert start(token, "describe").result()["handle"] == name.lower()
            expect(tab.dialog).to_contain_text("First call seen")
            tab.submit("Done")
            return token

        writer = connect("Writer")
        tab.follow("Agents", page.get_by_role("navigation", name="Main"))
        reviewer = connect("Reviewer")
        tab.follow("Inbox")
        tab.follow("Between agents")

        draft = start(writer, "send", recipient_ids=["reviewer"], subject="Draft", body="Is it sound?").result()
        expect(tab.mail).to_contain_text(["Is it sound?"])
        tab.follow("Draft")
        expect(page.locator(".track summary")).to_contain_text("Not collected yet")
        start(reviewer, "open", message_id=draft["message_id"]).result()
        expect(page.locator(".track summary")).to_contain_text("Says it read this")
        start(reviewer, "send", in_reply_to=draft["message_id"], body="It is sound.").result()
        expect(page.get_by_role("region", name="Open message")).to_contain_text("It is sound.")

        tab.follow("Needs you")
        question = start(writer, "send", kind="question", subject="Publish?", body="It was reviewed.").result()
        waiting = start(writer, "mail", thread_id=question["thread_id"], wait_seconds=50)
        wait_until(lambda: parked_waits(site, site.agent(writer).describe().space_id))
        tab.follow("Publish?")
        page.get_by_label("Reply to @writer").fill("Yes, publish it.")
        tab.button("Send").click()

        [answer] = waiting.result()["items"]
        assert (answer["from"], answer["preview"]) == ("owner", "Yes, publish it.")
        [asked] = start(writer, "commitments", message_id=question["message_id"]).result()["items"]
        assert (asked["status"], asked["state"]) == ("closed", "READ")
