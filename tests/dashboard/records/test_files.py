"""The list of files, and comparing revisions whose files are long or erased."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_file_is_found_by_its_words_and_leads_to_what_holds_it(tab, alice):
    attachment = {"filename": "review.txt", "text": "The migration deadlocks."}
    alice.send(subject="Review of the migration", attachments=[attachment])
    alice.publish(0, {"decisions/storage.md": "We decided on PostgreSQL."})
    search = tab.go("/resources", tab="files").page.get_by_label("Search files")
    expect(tab.rows.filter(has_text="decisions/storage.md").get_by_role("link").first).to_have_attribute(
        "href", f"/resources/{alice.collection_id}?space={tab.space_id}&revision=1"
    )
    search.fill("deadlock")
    search.press("Enter")
    expect(tab.rows).to_contain_text(["review.txtThe migration deadlocks."])
    expect(tab.rows).to_have_count(1)
    tab.follow("Review of the migration")
    expect(tab.main).to_contain_text("review.txt")


@pytest.mark.slow
def test_a_comparison_finds_a_line_appended_to_a_long_file_and_passes_over_an_erased_one(tab, owner, alice):
    log = "".join(f"line {number} of a log that has grown long\n" for number in range(6000))
    assert len(log) > 128 << 10
    alice.publish(0, {"log.md": log, "key.md": "old key"})
    alice.publish(1, {"log.md": f"A heading\n{log}The last line\n", "key.md": "new key"})
    items = owner.call("collection.read", collection_id=alice.collection_id).items
    owner.call("erase", reason="A leaked key", blob_id=next(item.blob_id for item in items if item.path == "key.md"))
    tab.go(f"/resources/{alice.collection_id}", base=1)
    expect(tab.main.locator(".diff ins")).to_have_text(["A heading", "The last line"])
    expect(tab.main.locator(".diff del")).to_have_count(0)
    expect(tab.main.locator(".change", has_text="key.md")).to_contain_text("Its content was erased")
