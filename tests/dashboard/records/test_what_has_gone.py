"""Pages stay true, and keep working, after what they refer to has been removed."""

import re

import pytest
from playwright.sync_api import expect

from tests.operations.pruning.runs import prune

pytestmark = pytest.mark.slow


def test_a_token_that_names_what_was_removed_can_be_changed(tab, owner, alice, bob):
    group = owner.call("group.create", handle="leads", member_ids=["bob"])
    granted = owner.token_for(
        alice,
        ["message.send", "memory.read"],
        memory_read_collection_ids=[bob.collection_id],
        recipient_ids=[owner.actor_id, group.group_id],
    )
    owner.call("collection.remove", collection_id=bob.collection_id, confirm_name="bob")
    owner.call("group.remove", group_id=group.group_id)

    tab.go("/management/connections", token=granted.token_id)
    expect(tab.rows).to_contain_text(["Read memory"])
    expect(tab.rows).not_to_contain_text(["May read"])
    tab.open_dialog("Change rights")
    tab.button("Change rights").click()
    assert tab.new_token() != granted.token


def test_archived_mail_is_within_reach_after_the_last_agent_has_retired(tab, owner, alice):
    alice.send("owner", subject="Farewell")
    owner.call("inbox.archive", view="inbox", through=owner.call("conversation.list").through, archive_id="all")
    owner.call("actor.retire", actor_id=alice.actor_id)
    tab.go().follow("Archived")
    expect(tab.mail).to_contain_text(["Farewell"])


def test_activity_and_files_lead_to_no_pruned_revision(tab, owner, alice):
    alice.publish(0, {"kept.md": "Written first"})
    alice.publish(1, {"later.md": "Written second"})
    assert prune(owner).revisions == 1

    tab.go("/management/activity").follow("Published revision 2")
    expect(tab.rows).to_contain_text(["kept.md", "later.md"])
    tab.go("/resources", tab="files")
    expect(tab.rows.filter(has_text="kept.md").locator("a[href*=revision]")).to_have_attribute(
        "href", re.compile("revision=2")
    )
