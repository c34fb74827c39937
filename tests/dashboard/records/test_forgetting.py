import pytest
from playwright.sync_api import expect

from tests.support.data import Place
from tests.support.markers import marker

pytestmark = pytest.mark.slow


def test_the_owner_erases_what_a_search_finds_after_seeing_it(tab, owner, alice, bob, tmp_path):
    secret = marker()
    spared, *leaks = (alice.send("bob", subject=f"<b>Key {number}</b>", text=secret) for number in range(3))
    alice.publish(0, {"keys.md": secret})
    Place.of(owner.server).succeeds("backup", tmp_path / "monday.tar.gz")

    tab.go("/management/privacy").open_dialog("Find and erase")
    tab.dialog.get_by_label("Words or ids").fill(marker())
    tab.button("Show them").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("finds nothing")
    tab.dialog.get_by_label("Words or ids").fill(secret)
    tab.button("Show them").click()
    tab.dialog.get_by_label("<b>Key 0</b>").uncheck()
    expect(tab.dialog.get_by_label("keys.md")).to_be_checked()
    assert secret not in tab.everything_held() + tab.page.url
    tab.dialog.get_by_label("Reason").fill("A leak")
    tab.button("Erase for good").click()
    expect(tab.dialog).to_contain_text("Messages: 2. Files and notes: 1.")
    expect(tab.dialog).to_contain_text("A note's path stays")
    expect(tab.dialog).to_contain_text("monday.tar.gz")
    tab.submit("Done")
    assert [alice.get(each).body.text for each in (spared, *leaks)] == [secret, "[erased]", "[erased]"]

    tab.go(f"/messages/{spared.message_id}").open_dialog("Erase this message")
    tab.dialog.get_by_label("Reason").fill("That one too")
    tab.button("Erase for good").click()
    expect(tab.dialog).to_contain_text("Messages: 1.")
    tab.submit("Done")
    expect(tab.main).to_contain_text("The owner erased this message's content.")


def test_an_agent_is_retired_and_a_collection_and_a_space_are_removed(tab, owner, alice, bob):
    bob.task("alice")
    alice.publish(0, {"plan.md": "Old"})

    tab.go(f"/agents/{alice.actor_id}").open_dialog("Retire")
    tab.button("Retire").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("still owes 1")
    tab.dialog.get_by_label("Cancel what it still owes").check()
    tab.submit("Retire")
    expect(tab.main).to_contain_text("It is retired")
    expect(tab.go("/agents").rows).to_have_count(1)

    tab.go(f"/resources/{alice.collection_id}").open_dialog("Remove")
    tab.dialog.get_by_label("type its name").fill("bob")
    tab.button("Remove for good").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Nothing was removed")
    tab.dialog.get_by_label("type its name").fill("alice")
    tab.submit("Remove for good")
    expect(tab.rows).to_contain_text(["bob"])
    expect(tab.page.get_by_text("Removed alice.")).to_be_visible()
    expect(tab.go("/management/audit").rows.first).to_contain_text("Remove a Collection")

    name = owner.space.display_name
    tab.go("/management/settings").open_dialog("Remove Space")
    tab.dialog.get_by_label("type its name").fill(name)
    tab.submit("Remove for good")
    expect(tab.main).to_have_attribute("data-loaded", "/")
    expect(tab.page.get_by_text(f"Removed {name}.")).to_be_visible()
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    assert owner.space_id not in [each.space_id for each in owner.client().all_spaces()]
