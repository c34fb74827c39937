from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.process import wait_until

PHONE = {"width": 390, "height": 664}


def ask(agent, **tool_input):
    return agent.call("permission.ask", tool="Bash", folder="/work/shop", input=tool_input)


def keep_open(agent, *requests):
    """As their hooks would, since a slow machine may take longer than a request's lease."""
    for each in requests:
        agent.call("permission.renew", obligation_id=each.obligation_id)


def test_a_request_leads_needs_you_shows_its_input_as_it_is_and_takes_a_reason(tab, owner, alice):
    owner.set_privacy("email")
    tab.go("/", tab="needs_you")
    asked = ask(alice, command="echo **bold** [a](http://x) <b>\u202ecba\n  rm -rf *", to="ada@example.com")
    alice.send(kind="question", subject="Asked later")
    expect(tab.mail).to_contain_text(["Permission", "Asked later"])
    keep_open(alice, asked)
    tab.follow("Bash · shop")
    tab.button("Markdown").click()
    expect(tab.button("Markdown")).to_have_attribute("aria-pressed", "true")
    shown = ["Bash", "/work/shop", "echo **bold** [a](http://x) <b>⟨U+202E⟩cba\n  rm -rf *", "[REDACTED]"]
    assert tab.message.locator("dd").all_inner_texts() == shown
    expect(tab.message).to_contain_text("redacted part of this input")
    expect(tab.message).to_contain_text("hidden or control characters")

    keep_open(alice, asked)
    tab.page.get_by_label("Reason (optional)").fill("Not now")
    tab.page.keyboard.press("Enter")
    tab.button("Deny").click()
    expect(tab.button("Allow")).to_have_count(0)
    assert (alice.delivery(asked).option, alice.delivery(asked).note) == ("Deny", "Not now")

    withdrawn = ask(alice, content="x" * 40_000)
    expect(tab.open(withdrawn).message).to_contain_text("too long to show whole")
    alice.revise(withdrawn, "cancel")
    expect(tab.message).to_contain_text("Withdrawn")
    expect(tab.button("Allow")).to_have_count(0)


@pytest.mark.slow
def test_on_a_phone_it_takes_the_link_and_one_tap_also_after_signing_in(tab, server, owner, alice):
    page = tab.page
    page.set_viewport_size(PHONE)
    page.context.clear_cookies()
    for is_signed_in in (False, True):
        asked = ask(alice, command="git push --force-with-lease origin main", description="Publish the fix")
        page.goto(f"/messages/{asked.message_id}?space={owner.space_id}")
        if not is_signed_in:
            page.locator("[data-loaded='/login']").wait_for()
            page.locator("[name=admin_secret]").fill(server.secret)
            keep_open(alice, asked)
            page.keyboard.press("Enter")
        expect(tab.button("Allow")).to_be_in_viewport(ratio=1)
        assert urlsplit(page.url).path == f"/messages/{asked.message_id}"
        box = tab.button("Allow").bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        wait_until(lambda asked=asked: alice.delivery(asked).status != "open")
        assert alice.delivery(asked).option == "Allow"
