"""Other people's text stays text. The `faults` fixture also fails these on any request to another host."""

import base64

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1) class=injected><b class=injected>{0}<reflex.Var>1</reflex.Var>"
PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def assert_only_text(tab, within):
    expect(within).to_contain_text(MARKUP)
    expect(tab.page.locator(".injected")).to_have_count(0)


def test_markup_stays_text_wherever_it_is_shown(tab, owner):
    mallory = owner.add(MARKUP, handle="mallory", description=MARKUP, memory=True)
    sent = mallory.send(
        subject=MARKUP,
        kind="question",
        body={"text": MARKUP, "options": [MARKUP]},
        metadata={MARKUP: MARKUP},
        source={"native_thread_id": MARKUP},
        attachments=[{"filename": MARKUP, "text": MARKUP, "content_type": "text/html"}],
    )
    mallory.publish(0, {MARKUP: MARKUP})

    tab.open(sent)
    for part in (".row-subject", ".mail-row .name", ".subject h2", ".body", ".option", ".file"):
        assert_only_text(tab, tab.page.locator(part))
    tab.button("Markdown").click()
    assert_only_text(tab, tab.page.locator(".markdown"))
    tab.page.get_by_title("Preview").click()
    assert_only_text(tab, tab.dialog.locator("pre"))

    collection = f"/resources/{mallory.collection_id}"
    lists = [f"/management/{name}" for name in ("messages", "activity", "obligations", "connections", "audit")]
    others = ["/agents", "/agents/mallory", "/resources?tab=files", "/management", f"/messages/{sent.message_id}"]
    for path in (*lists, *others, collection, f"{collection}?base=0"):
        assert_only_text(tab, tab.go(path).main)
    expect(tab.go(q=MARKUP).page.get_by_role("searchbox")).to_have_value(MARKUP)


def test_markdown_is_remembered_and_renders_no_html_image_or_script_link(tab, alice):
    text = (
        "**bold** [safe](https://example.com/) [unsafe](javascript:alert(1))\n\n"
        "![chart](https://example.com/chart.png) ![own](/icon.svg)\n\n"
        '<iframe srcdoc="<script>alert(1)</script>"></iframe>\n\n- [x] done\n\n| a |\n|---|\n| b |'
    )
    tab.open(alice.send(text=text))
    expect(tab.message.locator("strong")).to_have_count(0)
    tab.button("Markdown").click()
    expect(tab.message.locator("strong")).to_have_text("bold")
    tab.reload()
    expect(tab.message.get_by_role("cell")).to_have_text("b")
    expect(tab.message).to_contain_text("<iframe srcdoc=")
    expect(tab.message.locator("img, iframe, script")).to_have_count(0)
    assert [link.get_attribute("href") for link in tab.message.locator(".body a").all()] == ["https://example.com/"]


@pytest.mark.slow
def test_markdown_that_nests_too_deeply_is_still_readable(tab, alice):
    tab.open(alice.send(text=">" * 6000 + " the point")).button("Markdown").click()
    expect(tab.button("Markdown")).to_have_attribute("aria-pressed", "true")
    expect(tab.message).to_contain_text("the point")
    tab.follow("Agents", tab.page.get_by_role("navigation", name="Main"))


@pytest.mark.slow
def test_a_source_is_a_link_only_if_it_is_http(tab, alice):
    for url in ("javascript:alert(1)", " javascript://a/%0aalert(1)", "data:text/html,x", "//example.com", "http://["):
        expect(tab.open(alice.send(source={"url": url})).message.locator(".source")).to_have_count(0)
    tab.open(alice.send(source={"url": "https://example.com/a?b=c"}))
    expect(tab.message.locator(".source")).to_have_attribute("href", "https://example.com/a?b=c")


@pytest.mark.parametrize("name", ["Owner", "You"])
def test_an_agent_named_like_the_owner_shows_its_true_handle_and_kind(tab, owner, name):
    tab.open(owner.add(name, handle="impostor").send())
    expect(tab.mail).to_contain_text(["@impostor"])
    expect(tab.message.locator("header")).to_contain_text("@impostorAgent")


def test_a_file_is_previewed_by_what_it_holds_and_downloads_whole(tab, alice):
    files = {"dot.bin": PIXEL, "drawing.svg": b"<svg onload='alert(1)'/>", "fake.png": b"\x7fELF\x00"}
    attachments = [
        {"filename": name, "base64": base64.b64encode(content).decode(), "content_type": "image/png"}
        for name, content in files.items()
    ]
    tab.open(alice.send(attachments=attachments))

    def preview(name):
        tab.press("Escape")
        tab.page.get_by_title("Preview").filter(has_text=name).click()
        expect(tab.dialog.get_by_role("heading")).to_have_text(name)
        return tab.dialog

    expect(preview("dot.bin").get_by_role("img")).to_have_js_property("naturalWidth", 1)
    expect(preview("drawing.svg").locator("pre")).to_have_text("<svg onload='alert(1)'/>")
    expect(preview("fake.png")).to_contain_text("has no preview")
    with tab.page.expect_download() as download:
        tab.dialog.get_by_role("link", name="Download").click()
    assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("fake.png", files["fake.png"])
