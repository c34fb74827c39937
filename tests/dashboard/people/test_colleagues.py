"""What people meet in a browser besides the main story: guessing, a shared tab, lost access and a change of mind."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.dashboard import Tab, expect_sign_in_page
from tests.support.people import PASSWORD, Person, sign_in

pytestmark = pytest.mark.slow


@pytest.fixture
def owner(server):
    return Owner(server)


@pytest.fixture
def dana(owner):
    return Person(owner, "dana")


@pytest.fixture
def tab(open_browser, server, dana):
    page = open_browser(server, signed_in=False)
    page.goto("/login")
    return signed_in(page, dana)


def signed_in(page, person):
    page.get_by_label("Name").fill(person.name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page).not_to_have_url(re.compile("/login"))
    return Tab(page, person.space_id).loaded()


def test_guesses_at_the_present_password_are_limited(server, dana, tab):
    def change(current):
        # The last guess's refusal must not pass for this one's.
        expect(tab.go("/account").page.get_by_role("alert")).to_have_count(0)
        for name, value in {"current": current, "password": "a stranger's", "repeated": "a stranger's"}.items():
            tab.page.locator(f"[name={name}]").fill(value)
        tab.button("Change password").click()
        return tab.page.get_by_role("alert")

    for number in range(10):
        expect(change(f"guess {number}")).to_contain_text("not your present password")
    expect(change(PASSWORD)).to_contain_text("Too many")
    sign_in(server, dana.name)


def test_a_draft_is_not_shown_to_the_next_person_who_signs_in_on_its_tab(owner, dana, tab):
    erin = Person(owner, "erin")
    tab.open_dialog("Compose")
    tab.dialog.locator("textarea").fill("Private words")
    owner.call("person.reset_password", actor_id="dana")
    expect_sign_in_page(tab.page)
    tab = signed_in(tab.page, erin)
    tab.open_dialog("Compose")
    expect(tab.dialog.locator("textarea")).to_have_value("")
    assert "Private words" not in tab.page.content()


def test_an_open_collection_and_an_open_message_close_when_she_leaves_their_group(owner, alice, dana, tab):
    group = {"group_id": owner.call("group.create", handle="leads", member_ids=["dana"]).group_id}
    alice.publish(0, {"plan.md": "Friday"})
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["leads"])
    task = alice.task("leads", subject="Salaries")
    for path, shown, refusal in [
        (f"/resources/{alice.collection_id}", "plan.md", "not shared with you"),
        (f"/messages/{task.message_id}", "Salaries", "not in this Space"),
    ]:
        owner.call("group.change", add=["dana"], **group)
        expect(tab.go(path).main).to_contain_text(shown)
        owner.call("group.change", remove=["dana"], **group)
        expect(tab.main).to_contain_text(refusal)
        expect(tab.main).not_to_contain_text(shown)
    expect(tab.go("/agents").main).to_contain_text("Only an owner")
    expect(tab.button("Connect an agent")).to_have_count(0)


def test_she_cancels_a_groups_question_for_one_and_then_for_all(owner, dana, tab):
    owner.call("group.create", handle="leads", member_ids=[Person(owner, name).handle for name in ("al", "bo", "cy")])
    asked = dana.send("leads", kind="question", subject="Ship?")
    tab.go(f"/messages/{asked.message_id}")
    for owing, left in ((3, 2), (2, 0)):
        tab.button("Cancel request").first.click()
        tab.dialog.get_by_label(f"for all {owing}").set_checked(left == 0)
        tab.dialog.locator("textarea").fill("Settled.")
        tab.submit("Cancel request")
        statuses = [each.status for each in dana.call("obligation.list", message_id=asked.message_id).items]
        assert (statuses.count("open"), statuses.count("cancelled")) == (left, 3 - left)
        expect(tab.button("Cancel request")).to_have_count(left)


def test_readers_are_named_and_only_an_owner_sees_their_labels(owner, alice, dana, tab):
    laptop = owner.consumer_for(alice)
    owner.call("token.label", token_id=laptop.token_id, label="Work laptop")
    sent = dana.send("alice", subject="Plan")
    for reader in (alice, laptop):
        reader.ack(sent, "read")
    readers = tab.go(f"/messages/{sent.message_id}").page.locator('td[data-heading="Reader"]')
    expect(readers).to_have_count(2)
    assert sorted(readers.all_inner_texts()) == ["Reader 1", "Reader 2"]

    owner.call("person.set_role", actor_id="dana", role="owner")
    expect(readers.filter(has_text="Reader 2")).to_have_text("Reader 2 · Work laptop")


def test_a_colleague_who_connects_an_agent_is_not_told_that_it_writes_to_her(owner, dana, open_browser, server):
    owner.call("person.set_role", actor_id="dana", role="owner")
    page = open_browser(server, signed_in=False)
    page.goto("/login")
    for tab, whom in ((signed_in(page, dana), "@owner"), (Tab(open_browser(server), owner.space_id), "you")):
        tab.go("/agents").open_dialog("Connect an agent")
        expect(tab.dialog).to_contain_text(f"Sends mail to {whom}.")
