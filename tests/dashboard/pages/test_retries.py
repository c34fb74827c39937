"""A double click, or a retry after a lost answer, creates one thing."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.cast import every
from tests.support.process import wait_until


class Line:
    """The tab's socket, on which the test can hold back or lose the server's answers."""

    def __init__(self, page):
        self._page, self.submitted = page, 0
        page.route_web_socket(re.compile("/_event"), self._connect)

    def _connect(self, browser):
        self._browser, self._server, self._held = browser, browser.connect_to_server(), None
        browser.on_message(self._from_browser)
        self._server.on_message(lambda frame: self._from_server(browser, frame))

    def _from_server(self, browser, frame):
        if self._held is not None:
            self._held.append(frame)
        elif browser is self._browser:
            browser.send(frame)

    def _from_browser(self, frame):
        self.submitted += "__reflex_form_data__" in frame
        self._server.send(frame)

    def hold(self):
        self._held = []

    def wait_for(self, condition):
        # Playwright passes frames on only while it is being called.
        wait_until(lambda: self._page.wait_for_timeout(10) or condition())

    def release(self):
        held, self._held = self._held, None
        for frame in held:
            self._browser.send(frame)

    def cut(self):
        """What was held is lost. The browser connects again by itself."""
        self._server.close()


def double_click(line, button):
    """Both clicks leave before the first is answered, as on a slow network."""
    expected = line.submitted + 2
    line.hold()
    button.dblclick()
    line.wait_for(lambda: line.submitted == expected)
    line.release()


@pytest.mark.slow
def test_a_double_click_creates_one_agent_whose_token_is_shown(tab, owner):
    line = Line(tab.page)
    tab.go("/agents").open_dialog("Connect an agent")
    tab.dialog.get_by_label("Name", exact=True).fill("Scout")
    double_click(line, tab.button("Create agent"))
    assert tab.new_token().startswith("wp_")
    expect(tab.dialog.get_by_role("alert")).to_have_count(0)
    tab.submit("Done")
    assert [agent.handle for agent in owner.call("actor.list", kind="agent").items] == ["scout"]
    assert len(owner.inspect("tokens")) == 1


@pytest.mark.slow
def test_a_double_click_issues_one_token_and_creates_one_collection(tab, owner, alice):
    line = Line(tab.page)
    tab.go("/agents/alice").open_dialog("Issue a token")
    tab.dialog.get_by_label("Expires after").select_option(label="1 day")
    double_click(line, tab.button("Issue a token"))
    tab.new_token()
    tab.submit("Done")
    tab.follow("Resources")
    tab.open_dialog("New Collection")
    tab.dialog.get_by_label("Name").fill("Notes")
    tab.dialog.get_by_label("Source").select_option(label="alice (@alice)")
    double_click(line, tab.button("Create"))
    tab.follow("Files")
    assert (len(owner.inspect("tokens")), len(owner.inspect("collections"))) == (2, 2)


def test_a_double_click_sends_one_reply_but_the_same_words_can_be_sent_again(tab, alice):
    line = Line(tab.page)
    reply = tab.open(alice.send()).page.get_by_label("Reply to @alice")
    reply.fill("Yes")
    line.hold()
    tab.button("Send").dblclick()
    line.wait_for(alice.subjects)
    line.release()
    expect(reply).to_have_value("")
    # Events run in order, so once this has loaded, both clicks have been handled.
    tab.follow("Receipts and details")
    assert len(alice.subjects()) == 1
    reply.fill("Yes")
    tab.button("Send").click()
    expect(reply).to_have_value("")
    assert len(alice.subjects()) == 2


@pytest.mark.slow
def test_a_retry_after_a_lost_answer_creates_one_space(tab, owner):
    line, name = Line(tab.page), f"After {owner.space_id}"
    tab.go("/management/settings").page.get_by_label("Name of a new Space").fill(name)

    def created():
        spaces = every(lambda **fields: owner.call("space.list", **fields), "spaces")
        return [space.space_id for space in spaces if space.display_name == name]

    line.hold()
    tab.button("Create Space").click()
    line.wait_for(created)
    line.cut()
    expect(tab.main.get_by_role("link", name=name)).to_be_visible()
    tab.button("Create Space").click()
    expect(tab.page.get_by_role("heading", name="Connect your first agent")).to_be_visible()
    assert created() == [tab.page.url.rpartition("=")[2]]
