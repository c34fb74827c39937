"""One search box finds mail, files and notes."""

import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_a_search_shows_passages_of_mail_files_and_notes(tab, alice, bob):
    filler = "Nothing to see in this sentence. " * 30
    alice.send(subject="Review", attachments=[{"filename": "review.md", "text": f"{filler}The <b>cache</b> leaks."}])
    alice.send("bob", attachments=[{"filename": "between.log", "text": "缓存 cache miss"}])
    alice.publish(0, {f"design/{number}.md": f"{filler}We cached answer {number}." for number in range(4)})
    page = tab.go().page
    page.get_by_role("searchbox").fill("caching")
    page.keyboard.press("Enter")
    expect(tab.mail.locator(".preview-text")).to_have_text(["[review.md] …The <b>cache</b> leaks."])
    notes, files = (page.get_by_role("group", name=name) for name in ("Notes", "Files"))
    expect(notes.locator(".preview-text")).to_have_text([f"…We cached answer {number}." for number in (3, 2, 1)])
    expect(files.locator(".row-subject")).to_have_text(["between.log"])

    files.get_by_role("button", name="between.log").click()
    expect(tab.dialog).to_contain_text("缓存 cache miss")
    tab.press("Escape")
    tab.follow("Show all", notes)
    expect(tab.rows).to_have_count(4)
    tab.go("/resources", tab="files").page.get_by_role("searchbox").fill("缓存")
    page.keyboard.press("Enter")
    expect(tab.rows).to_contain_text(["缓存 cache miss"])
    expect(tab.rows).to_have_count(1)
