"""A signed-in tab in one Space, driven as its owner would drive it."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

# After a reload the server first sends what the tab held before, under the same address. The bar shows until it is new.
_IS_LOADED = """() => document.querySelector('main')?.dataset.loaded === location.pathname + location.search
    && !document.querySelector('.progress:not([hidden])')"""
_DIALOG_OR_ELSE_PAGE = "[role=dialog], body:not(:has([role=dialog]))"


def expect_sign_in_page(page):
    """The address changes before the page does, so it is no sign that the last page has gone."""
    expect(page.get_by_role("main")).to_have_attribute("data-loaded", "/login")


class Tab:
    def __init__(self, page, space_id):
        self.page, self.space_id = page, space_id
        self.main, self.dialog = page.get_by_role("main"), page.get_by_role("dialog")
        self.mail = page.get_by_role("region", name="Messages").get_by_role("listitem")
        self.message = page.locator('article[aria-current="true"]')
        self.rows = page.locator("tbody tr")

    def go(self, path="/", **query):
        self.page.goto(f"{path}{'&' if '?' in path else '?'}{urlencode({'space': self.space_id} | query)}")
        return self.loaded()

    def reload(self):
        self.page.reload()
        return self.loaded()

    def loaded(self):
        """Wait until the page holds the data of the address that the browser is at."""
        self.page.wait_for_function(_IS_LOADED)
        return self.settled()

    def settled(self):
        """React attaches shortcuts, moves the focus and scrolls a moment after it has drawn. Wait until it is idle."""
        self.page.wait_for_function("() => scheduler.postTask(() => true, {priority: 'background'})")
        return self

    def press(self, key):
        """A shortcut, or a key for whatever the page itself has focused."""
        self.settled().page.keyboard.press(key)

    def open(self, message):
        return self.go("/", m=message.message_id)

    def follow(self, name, within=None):
        link = (within or self.page).get_by_role("link", name=name).first
        href = link.get_attribute("href")
        link.click()
        expect(self.main).to_have_attribute("data-loaded", href)
        self.settled()

    def choose(self, label, option):
        before = self.main.get_attribute("data-loaded")
        self.page.get_by_label(label, exact=True).select_option(label=option)
        expect(self.main).not_to_have_attribute("data-loaded", before)

    def button(self, name):
        """In the open dialog, if there is one when the button is used."""
        return self.page.locator(_DIALOG_OR_ELSE_PAGE).get_by_role("button", name=name, exact=True)

    def open_dialog(self, name):
        self.button(name).first.click()
        expect(self.dialog).to_be_visible()
        self.settled()

    def submit(self, name):
        """Press a dialog's button, and wait for the dialog to close."""
        self.button(name).click()
        expect(self.dialog).to_have_count(0)

    def new_token(self):
        box = self.dialog.get_by_label("Token", exact=True)
        expect(box).not_to_have_value("")
        return box.input_value()

    def attach(self, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.button("Attach").click()
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
        expect(self.page.get_by_role("button", name=f"Remove {name}")).to_be_visible()

    def everything_held(self):
        """All that the tab could give away: its markup, its fields' values and its storage."""
        values = self.page.eval_on_selector_all("input, textarea", "fields => fields.map(field => field.value)")
        storage = self.page.evaluate("[{...localStorage}, {...sessionStorage}, document.cookie]")
        return self.page.content() + json.dumps([values, storage])
