import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.wire import refused


def notes(text, count=60):
    return {f"note-{number:02}.md": text for number in range(count)}


@pytest.mark.slow
def test_paging_and_the_download_stay_on_their_revision_while_a_newer_one_is_published(tab, alice):
    alice.publish(0, notes("old"))
    tab.go(f"/resources/{alice.collection_id}")
    paths = tab.rows.locator("[data-kind=title]")
    first_page = paths.all_inner_texts()
    alice.publish(1, {"only.md": "new"}, mode="snapshot")
    expect(tab.main).to_contain_text("Revision 2 is newer")
    assert paths.all_inner_texts() == first_page

    tab.follow("Next page")
    assert sorted(first_page + paths.all_inner_texts()) == list(notes("old"))
    tab.open_dialog("Preview")
    expect(tab.dialog.locator("pre")).to_have_text("old")
    tab.submit("Close")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Download ZIP").click()
    assert zipfile.ZipFile(download.value.path()).read("items/note-59.md") == b"old"

    tab.follow("Go to it")
    expect(paths).to_have_text(["only.md"])
    tab.follow("Show deleted items")
    expect(tab.rows.filter(has_text="Deleted in revision 2").first).to_be_visible()


@pytest.mark.slow
def test_a_comparison_stays_on_its_revisions_while_a_newer_one_is_published(tab, alice):
    alice.publish(0, notes("one"))
    alice.publish(1, notes("two"))
    tab.go("/resources").follow("Changes in revision 2")
    alice.publish(2, notes("three"))
    expect(tab.main).to_contain_text("Revision 3 is newer")
    tab.follow("Next page")
    changes = tab.page.locator(".change")
    expect(changes).to_have_count(10)
    tab.follow("Show all changed lines", changes.last)
    expect(changes.last.locator("del")).to_have_text("one")
    expect(changes.last.locator("ins")).to_have_text("two")


def test_a_comparison_tells_added_modified_deleted_and_restored_apart(tab, alice):
    alice.publish(0, {"back.md": "b", "edited.md": "same\nold\n", "gone.md": "g"})
    ids = {item.path: item.item_id for item in alice.memory().items}
    alice.publish(1, delete_ids=[ids["back.md"]])
    restored = {"item_id": ids["back.md"], "path": "back.md", "text": "b"}
    picture = {"path": "new.png", "blob_id": alice.upload(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").blob_id}
    alice.publish(
        2, items=[restored, picture, {"path": "edited.md", "text": "same\nnew\n"}], delete_ids=[ids["gone.md"]]
    )

    tab.go(f"/resources/{alice.collection_id}").follow("Compare")
    change = {path: tab.page.locator(".change", has_text=path) for path in [*ids, "new.png"]}
    kinds = {path: shown.locator(".badge").inner_text() for path, shown in change.items()}
    assert kinds == {"back.md": "Restored", "edited.md": "Modified", "gone.md": "Deleted", "new.png": "Added"}
    expect(change["edited.md"].locator(".diff > div")).to_have_text(["same", "old", "new"])
    expect(change["new.png"]).to_contain_text("not text")
    tab.choose("Compared with", "Revision 3")
    expect(tab.main).to_contain_text("These revisions don't differ")


def test_a_collection_is_created_for_an_agent(tab, alice):
    tab.go("/resources").open_dialog("New Collection")
    tab.dialog.get_by_label("Name").fill("术语表")
    tab.dialog.get_by_label("Source").select_option(label="alice (@alice)")
    tab.submit("Create")
    assert "术语表" in [collection.display_name for collection in alice.describe().memory_collections]
    tab.follow("术语表")
    expect(tab.main).to_contain_text("This revision holds no items")


@pytest.mark.slow
def test_a_collection_is_shared_shows_its_authors_and_is_taken_back(tab, owner, alice, bob):
    owner.add("dan", preset="assistant")
    owner.call("group.create", handle="crew", member_ids=["bob", "dan"])
    target = {"collection_id": alice.collection_id}
    alice.publish(0, {"plan.md": "By alice"})
    tab.go(f"/resources/{alice.collection_id}").follow("Sharing")
    expect(tab.main).to_contain_text("not shared")
    tab.follow("Items")
    for who, access in (("@crew", "Read and write"), ("@bob", "Every note")):
        tab.open_dialog("Share")
        choice = tab.dialog.get_by_role("option", name=who).get_attribute("value")
        tab.dialog.get_by_label("Agent or group").select_option(choice)
        tab.dialog.get_by_label(access).check()
        tab.submit("Share")
        expect(tab.rows.filter(has_text=who)).to_contain_text("Stop sharing")
    expect(tab.page.get_by_text("@bob can still write")).to_be_visible()
    expect(tab.rows).to_have_count(2)
    expect(tab.main).to_contain_text("Not usable in full by @dan")

    bob.publish(1, {"review.md": "By bob"}, **target)
    tab.follow("Revisions")
    expect(tab.rows).to_contain_text(["bob", "alice"])
    tab.follow("Revision 2")
    expect(tab.rows.filter(has_text="plan.md")).to_contain_text("@alice")
    expect(tab.rows.filter(has_text="review.md")).to_contain_text("@bob")

    tab.go("/resources").follow("@crew")
    for remaining in (1, 0):
        tab.open_dialog("Stop sharing")
        tab.submit("Stop sharing")
        expect(tab.main.get_by_role("button", name="Stop sharing")).to_have_count(remaining)
    with refused("FORBIDDEN"):
        bob.memory(**target)


@pytest.mark.slow
def test_a_share_that_the_privacy_rules_refuse_names_the_note(tab, owner, alice, bob):
    alice.publish(0, {"keys.md": "hunter2"})
    owner.set_privacy(("literal", "hunter2"))
    tab.go(f"/resources/{alice.collection_id}").open_dialog("Share")
    tab.dialog.get_by_label("Agent or group").select_option(bob.actor_id)
    tab.dialog.get_by_role("button", name="Share", exact=True).click()
    expect(tab.dialog).to_contain_text("earlier versions of them: 'keys.md'")
