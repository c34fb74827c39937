from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.wire import refused


def titles(tab):
    return tab.rows.locator("[data-kind=title] .value")


def test_filters_live_in_the_address_and_show_the_right_rows(tab, owner, alice, bob):
    owner.add("carol").send(subject="From carol")
    question = alice.send("bob", subject="Which?", kind="question")
    bob.open(alice.send("bob", subject="Note"))
    tab.go("/management/messages")
    expect(titles(tab)).to_have_text(["Note", "Which?", "From carol"])
    tab.choose("To", "To bob (@bob)")
    expect(titles(tab)).to_have_text(["Note", "Which?"])
    tab.choose("Filter by type", "Question")
    tab.reload()
    expect(titles(tab)).to_have_text(["Which?"])
    tab.page.go_back()
    expect(titles(tab)).to_have_text(["Note", "Which?"])
    tab.choose("Filter by type", "Task")
    expect(tab.main).to_contain_text("Nothing matches these filters")

    tab.go("/management/obligations")
    tab.choose("Filter by state", "Not read yet")
    expect(titles(tab)).to_have_text(["Which?", "From carol"])
    tab.choose("To", "To bob (@bob)")
    expect(titles(tab)).to_have_text(["Which?"])
    tab.choose("From", "From bob (@bob)")
    expect(tab.main).to_contain_text("Nothing matches these filters")
    tab.go("/management/activity", thread=question.thread_id)
    expect(titles(tab)).to_have_text(["Which?"])


@pytest.mark.slow
def test_every_choice_of_every_filter_is_one_that_the_list_takes(tab, alice):
    for name in ("messages", "activity", "obligations", "receipts", "wakes", "submissions", "connections", "audit"):
        tab.go(f"/management/{name}")
        for label in [select.get_attribute("aria-label") for select in tab.main.get_by_role("combobox").all()]:
            anything, *choices = tab.page.get_by_label(label).locator("option").all_inner_texts()
            for choice in [*choices, anything]:
                tab.choose(label, choice)
                assert tab.page.get_by_role("alert").all_inner_texts() == [], (name, choice)


def test_switching_space_shows_only_that_spaces_facts(tab, site, alice):
    here = alice.send(subject="Here")
    other = Owner(site, name=f"Other than {tab.space_id}")
    other.add("zed").send(subject="There")
    tab.go()
    expect(tab.mail).to_contain_text(["Here"])
    tab.choose("Space", other.space.display_name)
    expect(tab.mail).to_have_count(1)
    expect(tab.mail).to_contain_text(["There"])
    tab.follow("Agents", tab.page.get_by_role("navigation", name="Main"))
    expect(tab.rows).to_have_count(1)
    expect(tab.rows).to_contain_text(["@zed"])

    tab.go(f"/messages/{here.message_id}", space=other.space_id)
    expect(tab.page.get_by_role("alert")).to_contain_text("That is not in this Space")
    tab.go(space="no-such-space")
    expect(tab.page.get_by_role("alert")).to_contain_text("That is not in this Space")


@pytest.mark.slow
def test_lists_page_by_fifty_or_a_hundred_and_refuse_another_lists_cursor(tab, alice):
    for number in range(105):
        alice.send(subject=f"Report {number}")
    tab.go("/management/messages")
    expect(tab.rows).to_have_count(50)
    tab.follow("Next page")
    [cursor] = parse_qs(urlsplit(tab.page.url).query)["cursor"]
    tab.follow("Next page")
    expect(titles(tab)).to_have_text([f"Report {number}" for number in range(4, -1, -1)])
    tab.follow("Previous page")
    expect(titles(tab).first).to_have_text("Report 54")
    expect(titles(tab).first).to_be_in_viewport()
    tab.button("100 a page").click()
    expect(tab.rows).to_have_count(100)
    expect(tab.go("/management/messages", limit=5000).rows).to_have_count(100)

    for path in ("/management/activity", "/"):
        tab.go(path, cursor=cursor)
        expect(tab.page.get_by_role("alert")).to_contain_text("belongs to another list")
    tab.follow("Start again")
    expect(tab.mail).to_have_count(50)


def test_the_overviews_figures_lead_to_their_lists(tab, owner, alice, bob):
    alice.send("bob", subject="Late", kind="task", due_in_seconds=1)
    bob.open(alice.send("bob", subject="Seen"))
    wait_until(lambda: owner.inspect("obligations", state="overdue"))
    tab.go("/management")
    for figure, expected in {"Overdue 1": ["Late"], "Still owed 1": ["Late"], "Says it read this 1": ["Seen"]}.items():
        tab.follow(figure)
        expect(titles(tab)).to_have_text(expected)
        tab.follow("Overview")
    tab.follow("Agents 2")
    expect(tab.rows).to_have_count(2)


@pytest.mark.slow
def test_a_failed_submission_can_be_inspected(tab, alice):
    alice.publish(0, {"a.md": "one"})
    with refused("REVISION_CONFLICT"):
        alice.publish(0, {"a.md": "two"}, request_id="stale")
    tab.go("/management").follow("Refused: Someone wrote first")
    expect(tab.rows).to_have_count(1)
    tab.open_dialog("Details")
    expect(tab.dialog).to_contain_text('"current_revision": 1')


def test_an_unknown_address_says_so_inside_the_frame(tab, faults):
    faults.allow("404")
    tab.go("/no/such/page")
    expect(tab.main).to_contain_text("There is no page at this address")


@pytest.mark.slow
def test_the_side_bar_marks_where_the_owner_is(tab, alice):
    current = tab.page.get_by_role("navigation", name="Main").locator("a[aria-current=page]")
    for path, names in {
        "/": ["Inbox"],
        "/agents/alice": ["Agents"],
        "/management/wakes": ["Management", "What is waiting?"],
        "/management/privacy": ["Management", "Privacy"],
    }.items():
        tab.go(path)
        expect(current).to_have_text(names)

    tab.follow("Who has access?")
    lists = tab.page.get_by_role("navigation", name="Lists for this question")
    expect(lists.get_by_role("link")).to_have_text(["Tokens", "Readers"])
    tab.follow("Readers", lists)
    expect(current).to_have_text(["Management", "Who has access?"])


@pytest.mark.slow
def test_the_widest_lists_fit_a_laptop_with_long_names(tab, owner):
    asker, doer = (owner.add(f"{role}-of-the-payments-service") for role in ("planner", "reviewer"))
    doer.open(asker.send(doer.actor_id, kind="task", subject="Review the migration " * 5, due_in_seconds=60))
    asker.send(doer.actor_id, kind="question")
    tab.page.set_viewport_size({"width": 1280, "height": 800})
    for name in ("obligations", "messages", "receipts", "connections", "audit"):
        table = tab.go(f"/management/{name}").main.locator(".table")
        assert (name, table.evaluate("box => box.scrollWidth - box.clientWidth")) == (name, 0)
