"""A tour of every page, over the sample data."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import forking
from tests.support.cast import Owner, every
from tests.support.dashboard import Tab
from tests.support.process import WAYPOST, environment
from tests.test_translations import OVERCLAIMS

VIEWERS = {
    "wide, light, English": {"viewport": {"width": 1440, "height": 900}},
    "phone, dark, Chinese": {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark", "locale": "zh-CN"},
}


@pytest.fixture(scope="module")
def sample(site):
    command = [WAYPOST, "demo", "--data", site.folder.path, "--json"]
    made = json.loads(forking.run(command, env=environment(), check=True).stdout)
    owner = Owner(site)
    owner.space_id = made["space_id"]
    return owner


def tour(tab, sample):
    """Go to each page in turn: those in the side bar, whoever added them, and each view of a record."""

    def linked(path, links):
        return {link.get_attribute("href").partition("?")[0] for link in tab.go(path).page.locator(links).all()}

    listed = linked("/management", ".entries a")
    listed = listed.union(*(linked(path, ".topic-tabs a") for path in listed if path.startswith("/management/")))
    assert len(listed) >= 16 and "/tasks" in listed
    question = sample.inspect("inbox", state="needs_you")[0].message_id
    audited = sample.inspect("obligations", state="AUDITED")[0].message_id
    overdue = sample.inspect("obligations", state="overdue")[0].message_id
    board = sample.call("task.board")
    assert all(board[name].items for name in ("blocked", "free", "in_progress", "to_accept", "done"))
    assert board.reservations
    collection = max(sample.inspect("collections"), key=lambda row: row.current_revision).collection_id
    for path in [
        *sorted(listed),
        f"/?tab=needs_you&m={question}",
        f"/?tab=waiting&m={overdue}",
        "/?tab=agents",
        f"/messages/{audited}",
        f"/messages/{board.reservations[0].message_id}",
        "/agents?kind=user",
        "/agents?kind=group",
        *(f"/agents/engineer?tab={name}" for name in ("activity", "received", "consumers", "connections")),
        "/resources?tab=files",
        f"/resources/{collection}?revision=3&tombstones=1",
        f"/resources/{collection}?base=1",
    ]:
        expect(tab.go(path).page.get_by_role("alert")).to_have_count(0)
        yield path


def serious_findings(page):
    violations = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
    return [(violation["id"], node["html"][:200]) for violation in serious for node in violation["nodes"]]


def overflows(page):
    return page.evaluate(
        """() => [document.documentElement, ...document.querySelectorAll('.scroll, .dialog')]
            .some(box => box.scrollWidth > box.clientWidth)"""
    )


def test_the_inbox_is_accessible_and_fits_a_phone(open_browser, site, sample):
    tab = Tab(open_browser(site, **VIEWERS["phone, dark, Chinese"]), sample.space_id).go()
    expect(tab.page.locator(".row-subject").first).to_be_visible()
    assert (serious_findings(tab.page), overflows(tab.page)) == ([], False)


@pytest.mark.parametrize("viewer", VIEWERS)
@pytest.mark.slow
def test_every_page_is_accessible_fits_and_claims_only_what_was_recorded(open_browser, site, sample, viewer):
    tab, seen = Tab(open_browser(site, **VIEWERS[viewer]), sample.space_id), ""
    for path in tour(tab, sample):
        assert (path, serious_findings(tab.page), overflows(tab.page)) == (path, [], False)
        # What agents wrote is theirs to word.
        text = tab.page.evaluate(
            """() => { const copy = document.querySelector('.app').cloneNode(true);
                copy.querySelectorAll('.body, [dir], .preview-text, .diff, td[data-kind=title] small')
                    .forEach(outside => outside.remove());
                return copy.outerHTML }"""
        )
        assert (path, OVERCLAIMS.findall(text)) == (path, [])
        seen += text
    assert re.search("Says it acted on this|自称已处理", seen) and re.search("Last call|最近调用", seen)


@pytest.mark.parametrize("viewer", VIEWERS)
@pytest.mark.slow
def test_the_dialogs_and_the_sign_in_page_are_accessible_and_fit(open_browser, site, sample, viewer):
    tab = Tab(open_browser(site, **VIEWERS[viewer]), sample.space_id)
    task = sample.inspect("inbox", type="task")[0].message_id
    for path, opener in {
        "/": ".title-bar .primary",
        f"/?m={task}": ".owed .primary",
        "/tasks": ".task .primary",
        "/agents": ".title-bar .primary",
        "/agents/engineer": ".identity .button:nth-child(2)",
        "/resources?tab=files": "tbody .button",
        "/management/connections": "tbody .button",
        "/management/submissions": "tbody .button",
    }.items():
        tab.go(path).page.locator(opener).first.click()
        expect(tab.dialog).to_be_visible()
        assert (path, serious_findings(tab.page), overflows(tab.page)) == (path, [], False)

    visitor = open_browser(site, signed_in=False, **VIEWERS[viewer])
    visitor.goto("/login?error=RATE_LIMITED")
    expect(visitor.get_by_role("alert")).to_be_visible()
    assert (serious_findings(visitor), overflows(visitor)) == ([], False)


@pytest.mark.slow
def test_visiting_every_page_and_message_leaves_receipts_and_checkpoints_as_they_were(page, sample):
    def signed():
        consumers = every(lambda **fields: sample.call("consumer.list", **fields))
        return consumers, *(sample.inspect(kind) for kind in ("receipts", "obligations", "feed", "wakes"))

    before, tab = signed(), Tab(page, sample.space_id)
    assert all(before)
    for _ in tour(tab, sample):
        pass
    for row in tab.go().mail.all():
        tab.follow(None, row)
    assert sample.call("inbox.counts").new_count == 0
    assert signed() == before


@pytest.mark.slow
def test_each_of_the_owners_questions_is_answered_within_two_clicks_of_the_inbox(page, sample):
    tab = Tab(page, sample.space_id)
    for clicks, answer in {
        ("Needs you",): "Needs your answer",
        ("Management", "Not read by the recipient"): "Collected, not read",
        ("Management", "Overdue"): "Check the new shipping rates",
        ("Agents", "Planner"): "May write to: everyone",
        ("Resources", "Changes in revision 5"): "Added",
    }.items():
        tab.go()
        for click in clicks:
            tab.follow(re.compile(f"^{click}"))
        expect(tab.main).to_contain_text(answer)
