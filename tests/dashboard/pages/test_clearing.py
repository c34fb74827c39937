"""Getting through an inbox: marking, archiving, searching and paging."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.relay import LINE_FAULTS, Relay
from tests.support.cast import Owner
from tests.support.dashboard import Tab
from tests.support.process import wait_until

pytestmark = pytest.mark.slow


def subjects(tab):
    return tab.mail.locator(".row-subject")


def view(tab, name):
    tab.follow(name, tab.page.get_by_role("navigation", name="Mail views"))


def unsigned(owner):
    return [row.subject for row in owner.inspect("inbox", state="unread")]


def test_a_whole_view_is_marked_from_its_last_page_and_what_came_later_is_not(tab, owner, alice):
    for number in range(120):
        alice.send(subject=f"Report {number}")
    tab.go(tab="new")
    for _ in range(2):
        tab.follow("Next page")
    alice.send(subject="Late")
    expect(tab.page).to_have_title("(121) Inbox · Waypost")

    # The two clicks of a double click, with the first one's answer on the screen before the second.
    tab.button("Mark all as read").hover()
    tab.page.mouse.down()
    tab.page.mouse.up()
    expect(subjects(tab)).to_have_text(["Late"])
    tab.loaded()
    expect(tab.page.get_by_text("Signed 120 read receipts")).to_be_visible()
    tab.button("Mark all as read").hover()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    view(tab, "Unsigned")
    assert unsigned(owner) == ["Late"]

    tab.button("Mark all as read").click()
    expect(tab.main).to_contain_text("Nothing is unsigned")


def test_marking_more_than_one_part_says_how_far_it_has_got(tab, alice):
    for _ in range(250):
        alice.send()
    heard = []
    tab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: heard.append(frame)))
    tab.go().button("Mark all as read").click()
    expect(tab.page.get_by_text("Signed 250 read receipts")).to_be_visible()
    # Each count may be on the screen for less than a frame.
    assert re.findall(r"(\d+) messages so far", "".join(heard)) == ["100", "200"]
    expect(tab.page.get_by_text("so far")).to_have_count(0)


def test_on_a_bad_line_only_what_the_page_showed_is_signed_and_a_restart_keeps_previous(
    start_site, open_browser, faults
):
    faults.allow(LINE_FAULTS)
    with Relay() as line:
        site = start_site(extra_origins=line.url)
        line.lead_to(site)
        owner = Owner(site)
        alice = owner.add("alice")
        for number in range(5):
            alice.send(subject=f"Report {number}")
        line.lag = 0.1
        tab = Tab(open_browser(site, base_url=line.url), owner.space_id).go(limit=2)

        line.loses_answers = True
        alice.send(subject="Never shown")
        tab.button("Mark all as read").click()
        wait_until(lambda: unsigned(owner) == ["Never shown"])
        line.cut()
        expect(subjects(tab)).to_have_text(["Never shown", "Report 4"])

        for _ in range(2):
            tab.follow("Next page")
        site.stop()
        site.start()
        tab.reload().follow("Previous page")
        expect(subjects(tab)).to_have_text(["Report 3", "Report 2"])
        assert unsigned(owner) == ["Never shown"]


def test_archiving_signs_nothing_keeps_what_is_owed_and_can_be_undone(tab, owner, alice):
    alice.send(subject="Which?", kind="question")
    first, _, third = (alice.send(subject=name) for name in ("One", "Two", "Three"))
    heading = tab.open(third).page.locator(".subject h2")
    tab.press("e")
    expect(heading).to_have_text("Two")
    expect(subjects(tab)).to_have_text(["Two", "One", "Which?"])
    tab.press("z")
    expect(subjects(tab)).to_have_text(["Three", "Two", "One", "Which?"])

    tab.button("Archive all").click()
    expect(tab.main).to_contain_text("Archived 3 conversations. 1 conversation stays, because it needs you.")
    expect(subjects(tab)).to_have_text(["Which?"])
    tab.button("Undo").click()
    expect(tab.page.locator(".mail-row.new .row-subject")).to_have_text(["One", "Which?"])

    for name in ("One", "Two"):
        tab.page.get_by_label(f"Select: {name}").check()
    tab.button("Archive").click()
    expect(subjects(tab)).to_have_text(["Three", "Which?"])
    alice.reply(first, recipient_ids=["owner"])
    expect(subjects(tab)).to_have_text(["One", "Three", "Which?"])
    view(tab, "Archived")
    expect(subjects(tab)).to_have_text(["Two"])
    tab.follow("Two")
    tab.button("Move to inbox").click()
    expect(tab.button("Archive")).to_be_visible()
    assert len(unsigned(owner)) == 5


def test_a_search_stays_within_its_tab_and_goes_along_to_the_next(tab, owner, alice):
    me = owner.in_person()
    me.task("alice", subject="Count the disks")
    me.task("alice", subject="Paint")
    me.send("alice", subject="Thanks for the disks")
    alice.send(subject="Two disks failed")
    alice.send(subject="Lunch")
    tab.go(tab="waiting").page.get_by_role("searchbox").fill("disks")
    tab.page.keyboard.press("Enter")
    expect(subjects(tab)).to_have_text(["Count the disks"])
    view(tab, "Sent")
    expect(subjects(tab)).to_have_text(["Thanks for the disks", "Count the disks"])
    view(tab, "Inbox")
    expect(tab.page.get_by_role("searchbox")).to_have_value("disks")
    tab.button("Mark all as read").click()
    expect(tab.page.get_by_text("Signed a read receipt")).to_be_visible()
    assert unsigned(owner) == ["Lunch"]


def test_previous_works_after_a_reload_and_back_and_the_keys_cross_pages(tab, alice):
    for number in range(7):
        alice.send(subject=f"Report {number}")
    for path, rows in (("/", tab.mail), ("/management/messages", tab.rows)):
        tab.go(path, limit=2)
        for _ in range(3):
            tab.follow("Next page")
        tab.reload().follow("Resources")
        tab.page.go_back()
        tab.loaded().follow("Previous page")
        expect(rows).to_contain_text(["Report 2", "Report 1"])
        tab.follow("Previous page")
        expect(rows).to_contain_text(["Report 4", "Report 3"])

    tab.follow("Next page")
    pasted = Tab(tab.page.context.new_page(), tab.space_id)
    pasted.page.goto(tab.page.url)
    pasted.loaded().follow("Previous page")
    expect(pasted.rows).to_contain_text(["Report 4", "Report 3"])

    tab.go(limit=2)
    for key, number in zip("jjjjjkkk", (6, 5, 4, 3, 2, 3, 4, 5), strict=True):
        tab.press(key)
        expect(tab.page.locator(".subject h2")).to_have_text(f"Report {number}")
        expect(tab.mail.filter(has_text=f"Report {number}").get_by_role("link")).to_be_focused()
