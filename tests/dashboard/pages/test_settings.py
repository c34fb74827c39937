import pytest
from playwright.sync_api import expect

from tests.support.dashboard import Tab


def test_the_primary_assistant_is_chosen(tab, owner, alice):
    form = tab.go("/management/settings").page.locator("form", has=tab.page.get_by_label("Primary assistant"))
    form.get_by_role("combobox").select_option(label="alice (@alice)")
    form.get_by_role("button").click()
    expect(tab.page.get_by_text("Saved", exact=True)).to_be_visible()
    assert owner.call("primary_assistant.get").primary_assistant.actor_id == alice.actor_id


def test_the_qr_code_is_gone_once_its_dialog_closes(tab):
    tab.go("/management/settings").open_dialog("Show QR code")
    code = tab.dialog.get_by_role("img", name="QR code")
    assert code.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    expect(tab.dialog).to_contain_text("a phone can't reach it")
    image = code.get_attribute("src")
    tab.submit("Close")
    assert image not in tab.everything_held()


def test_the_language_follows_the_browser_until_it_is_switched(open_browser, site, owner, alice):
    alice.send(kind="question")
    tab = Tab(open_browser(site, locale="zh-CN"), owner.space_id).go()
    entries = tab.page.locator(".entries > ul > li > a")
    expect(entries).to_contain_text(["信箱", "助手", "资料", "管理"])
    expect(tab.main).to_contain_text("待你回答")
    tab.button("English").click()
    expect(tab.main).to_contain_text("Needs your answer")
    tab.reload()
    expect(tab.main).to_contain_text("Needs your answer")
    tab.button("Sign out").click()
    expect(tab.button("Sign in")).to_be_visible()
    tab.page.get_by_role("link", name="中文").click()
    expect(tab.button("登录")).to_be_visible()


@pytest.mark.slow
def test_the_dark_theme_is_remembered(tab):
    tab.go().button("Switch between light and dark").click()
    expect(tab.page.locator("html")).to_have_class("dark")
    tab.reload()
    expect(tab.page.locator("html")).to_have_class("dark")
