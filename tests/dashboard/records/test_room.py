"""Resources shows what takes the room, and prunes only after showing what would go."""

import pytest
from playwright.sync_api import expect

from tests.operations.pruning.runs import DAY, subjects
from tests.support.cast import Owner
from tests.support.dashboard import Tab
from tests.support.timing import clock_ahead


@pytest.mark.slow
def test_the_owner_sees_whose_it_is_prunes_and_turns_daily_pruning_on(start_site, open_browser):
    site = start_site()
    owner = Owner(site)
    alice, bob = owner.add("alice"), owner.add("bob", memory=True)
    bob.open(alice.send("bob", subject="finished", attachment_ids=[alice.upload(b"x" * 102_400).blob_id]))
    alice.send("bob", subject="unread")
    for revision in range(3):
        bob.publish(revision, {"a.md": f"version {revision}"})
    site.restart(**clock_ahead(100 * DAY))
    tab = Tab(open_browser(site), owner.space_id).go("/resources")

    tab.follow("Room")
    expect(tab.rows.first).to_contain_text("@alice")
    expect(tab.rows.first).to_contain_text("100 KiB")

    tab.open_dialog("Prune…")
    tab.dialog.get_by_label("Older than").select_option(label="180 days")
    tab.button("See what would go").click()
    expect(tab.dialog).to_contain_text("Nothing older than 180 days")
    tab.press("Escape")
    expect(tab.dialog).to_have_count(0)
    tab.open_dialog("Prune…")
    tab.button("See what would go").click()
    expect(tab.dialog).to_contain_text("3 (100 KiB)")
    expect(tab.dialog).to_contain_text("1 message of that age stays")
    assert subjects(owner) == ["finished", "unread"]
    tab.submit("Remove for good")
    expect(tab.main).to_contain_text("The latest pruning finished")
    expect(tab.rows.first).not_to_contain_text("100 KiB")
    assert subjects(owner) == ["unread"]

    daily = tab.page.get_by_label("Every day, remove what is older than")
    expect(daily).to_have_value("")
    daily.select_option(label="30 days")
    tab.button("Save").click()
    expect(tab.main).to_contain_text("Next:")
    assert owner.call("pruning.get").daily.older_than_seconds == 30 * DAY

    tab.go("/resources").follow("Revision 3")
    expect(tab.rows).to_contain_text(["a.md"])
    tab.follow("Compare")
    expect(tab.main).to_contain_text("version 2")


@pytest.mark.slow
def test_the_room_and_the_privacy_page_name_a_retired_agent_and_the_server(site, open_browser):
    owner = Owner(site)
    caught, selected = owner.add("caught"), owner.add("selected")
    policy = {"enabled": True, "mode": "redact", "rules": [{"kind": "email"}]}
    owner.call("privacy.set", expected_revision=0, all_agents=True, actor_ids=[selected.actor_id], **policy)
    caught.send("owner", text="Shall I write to a@example.com?", kind="question")
    for agent in caught, selected:
        owner.call("actor.retire", actor_id=agent.actor_id, cancel_open=True)
    tab = Tab(open_browser(site), owner.space_id)

    tab.go("/resources", tab="room")
    expect(tab.rows).to_have_count(2)
    expect(tab.main).to_contain_text("@caught")
    expect(tab.main).to_contain_text("@waypost")

    tab.go("/management/privacy")
    expect(tab.main).to_contain_text("@caught")
    expect(tab.main).to_contain_text("@selected")
