from playwright.sync_api import expect

from tests.support.markers import PATTERN, marker, traces_of


def test_a_file_attached_in_the_dashboard_is_redacted_on_every_page_and_on_disk(server, tab, owner, alice):
    word = marker()
    owner.set_privacy(("regex", PATTERN))
    task = alice.send("owner", kind="task")
    tab.open(task).open_dialog("Complete")
    tab.attach(f"{word}.env", f"KEY={word}".encode())
    tab.submit("Send")
    assert traces_of(word, server) == []

    tab.go("/resources", tab="files")
    expect(tab.rows).to_have_count(1)
    tab.open_dialog("Preview")
    expect(tab.dialog.locator("pre")).to_have_text("KEY=[REDACTED]")
    assert word not in tab.everything_held()


def test_an_erased_note_says_so_in_its_preview(tab, owner, alice):
    alice.publish(0, {"db.md": "A password"})
    owner.call("erase", blob_id=alice.memory().items[0].blob_id, reason="A leak")
    tab.go(f"/resources/{alice.collection_id}").open_dialog("Preview")
    expect(tab.dialog.locator("pre")).to_contain_text("erased")
