"""A reply goes to those whom its list shows."""

import pytest
from playwright.sync_api import expect


def listed(tab):
    return tab.page.get_by_role("group", name="To", exact=True).locator(".chip")


def send_reply(tab, text):
    box = tab.page.get_by_label("Reply to @")
    box.fill(text)
    tab.button("Send").click()
    expect(box).to_have_value("")


def who_got(text, *agents):
    return [agent.handle for agent in agents if text in [item.preview for item in agent.mail(box="inbox").items]]


@pytest.mark.slow
def test_stepping_in_reaches_the_whole_thread_and_the_list_can_be_edited(tab, owner, alice, bob, carol):
    dave, erin = owner.add("dave"), owner.add("erin")
    first = alice.send("bob", "carol")
    aside = bob.reply(first)
    owner.call("thread.add_member", thread_id=first.thread_id, actor_id=dave.actor_id)
    tab.open(aside)
    expect(listed(tab)).to_have_count(4)
    send_reply(tab, "Stop, all")
    assert who_got("Stop, all", alice, bob, carol, dave, erin) == ["alice", "bob", "carol", "dave"]

    tab.open(aside).button("Remove @carol").click()
    tab.page.get_by_label("Add a recipient").select_option(label="erin (@erin)")
    tab.reload()
    expect(tab.main).to_contain_text("New to this thread, and shown none of its earlier mail: @erin")
    owner.disable(dave)
    expect(tab.main).to_contain_text("@dave is disabled, and can't be written to")
    tab.button("Remove @dave").click()
    send_reply(tab, "Go on")
    assert who_got("Go on", alice, bob, carol, erin) == ["alice", "bob", "erin"]


@pytest.mark.slow
def test_a_reply_is_for_the_sender_until_reply_to_all_adds_the_rest(tab, owner, alice, bob, carol):
    sent = alice.send("owner", "bob")
    owner.call("thread.add_member", thread_id=sent.thread_id, actor_id=carol.actor_id)
    everyone = tab.open(sent).page.get_by_label("Reply to all: also @bob, @carol")
    everyone.check()
    expect(listed(tab)).to_have_text(["@alice", "@bob", "@carol"])
    everyone.uncheck()
    expect(listed(tab)).to_have_text(["@alice"])
    everyone.check()
    send_reply(tab, "To all")
    assert who_got("To all", alice, bob, carol) == ["alice", "bob", "carol"]


@pytest.mark.slow
def test_a_group_stands_for_its_members(tab, alice, bob, carol):
    tab.open(bob.reply(alice.send("team")))
    expect(listed(tab)).to_have_text(["@bob", "@team"])
    send_reply(tab, "To the team")
    assert who_got("To the team", alice, bob, carol) == ["alice", "bob", "carol"]
