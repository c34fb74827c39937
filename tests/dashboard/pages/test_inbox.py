import hashlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.dashboard.relay import LINE_FAULTS
from tests.support.cast import Owner
from tests.support.dashboard import Tab
from tests.support.data import Place
from tests.support.process import wait_until
from waypost.contract import limits


def subjects(tab):
    return tab.mail.locator(".row-subject")


def only_mail(agent):
    [item] = wait_until(lambda: agent.mail(box="inbox").items)
    return agent.get(item)


def test_each_tab_holds_its_own_mail(tab, owner, alice, bob):
    me = owner.in_person()
    seen = alice.send(subject="Report")
    alice.send(subject="Which?", kind="question")
    me.send("alice", subject="Thanks")
    me.send("bob", subject="Count them", kind="task")
    alice.send("bob", subject="Between us")
    tab.open(seen)
    for name, expected in {
        "Inbox": ["Which?", "Report"],
        "Needs you": ["Which?"],
        "New": ["Which?"],
        "Unsigned": ["Which?", "Report"],
        "Sent": ["Count them", "Thanks"],
        "Waiting on others": ["Count them"],
        "Between agents": ["Between us"],
    }.items():
        tab.follow(name, tab.page.get_by_role("navigation", name="Mail views"))
        expect(subjects(tab)).to_have_text(expected)


def test_opening_clears_the_bold_and_only_mark_as_read_signs(tab, alice):
    sent = alice.send()
    tab.go()
    expect(tab.mail).to_have_class(re.compile("new"))
    tab.follow("Plan")
    expect(tab.mail).not_to_have_class(re.compile("new"))
    assert alice.delivery(sent).state == "DELIVERY_PENDING"
    tab.button("Mark as read").click()
    expect(tab.main).to_contain_text("Read receipt signed")
    assert alice.delivery(sent).state == "READ"


@pytest.mark.slow
def test_several_messages_are_marked_as_read_at_once(tab, alice):
    sent = [alice.send(subject=f"Report {number}") for number in range(3)]
    tab.go()
    tab.page.get_by_label("Select: Report 0").check()
    tab.page.get_by_label("Select: Report 2").check()
    tab.button("Mark as read").click()
    expect(tab.page.get_by_text("Signed 2 read receipts")).to_be_visible()
    assert [alice.delivery(message).state for message in sent] == ["READ", "DELIVERY_PENDING", "READ"]
    tab.button("Mark all as read").click()
    wait_until(lambda: alice.delivery(sent[1]).state == "READ")


def test_new_mail_appears_without_moving_what_is_being_read_or_typed(tab, alice):
    tab.open(alice.send(text="A line.\n" * 300))
    reading = tab.page.locator(".pane .scroll")
    reading.evaluate("pane => pane.scrollTop = 900")
    reply = tab.page.get_by_label("Reply to @alice")
    reply.fill("Half a thou")
    alice.send(subject="Later")
    expect(subjects(tab)).to_have_text(["Later", "Plan"])
    expect(tab.page).to_have_title("(1) Inbox · Waypost")
    expect(reply).to_be_focused()
    expect(reply).to_have_value("Half a thou")
    assert reading.evaluate("pane => pane.scrollTop") == 900


def test_the_keyboard_moves_replies_and_searches(tab, alice):
    for subject in ("设备清单已更新", "Second", "Third"):
        alice.send(subject=subject)
    keyboard, heading = tab.go().page.keyboard, tab.page.locator(".subject h2")
    for key, subject in (("j", "Third"), ("j", "Second"), ("k", "Third")):
        tab.press(key)
        expect(heading).to_have_text(subject)
        expect(tab.mail.filter(has_text=subject).get_by_role("link")).to_be_focused()
    tab.press("r")
    keyboard.type("jk r/")
    keyboard.press("Control+Enter")
    assert only_mail(alice).body.text == "jk r/"
    expect(tab.page.get_by_label("Reply to @alice")).to_have_value("")
    tab.press("/")
    keyboard.type("设备")
    keyboard.press("Enter")
    expect(subjects(tab)).to_have_text(["设备清单已更新"])


@pytest.mark.slow
def test_a_message_keeps_its_place_under_new_until_the_owner_moves_on(tab, alice):
    for subject in ("One", "Two", "Three"):
        sent = alice.send(subject=subject)
    # As if all had come in one commit, so that their times say nothing of their order.
    tie = f"UPDATE messages SET committed_at = '{sent.committed_at}' WHERE producer_id = '{alice.actor_id}' RETURNING 1"
    assert len(Place.of(alice.owner.server).sql(tie)) == 3
    tab.go(tab="new").follow("Two")
    expect(subjects(tab)).to_have_text(["Three", "Two", "One"])
    tab.button("Next conversation").click()
    expect(subjects(tab)).to_have_text(["Three", "One"])


def test_clicking_an_option_answers_the_question(tab, alice):
    question = alice.send(kind="question", body={"text": "When?", "options": ["Monday", "周五"]})
    tab.open(question).button("周五").click()
    assert only_mail(alice).body.text == "周五"
    assert alice.delivery(question).status == "closed"
    expect(tab.button("Monday")).to_be_disabled()


@pytest.mark.slow
def test_the_owner_assigns_a_task_with_a_file_and_a_deadline_then_cancels_and_reopens_it(tab, alice, bob):
    content = bytes(range(256)) * 1000
    tab.go(tab="sent").open_dialog("Compose")
    tab.dialog.get_by_label("Add a recipient").select_option(label="bob (@bob)")
    tab.dialog.get_by_label("Subject").fill("Count them")
    tab.dialog.get_by_label("Text").fill("All of them.\nToday.")
    tab.dialog.get_by_role("radio", name="Task").check()
    tab.dialog.get_by_label("Deadline").select_option(label="4 hours")
    tab.attach("报告 (最终).pdf", content)
    tab.submit("Send")

    task = only_mail(bob)
    assert (task.kind, task.body.text, bob.download(task.attachment_ids[0])) == (
        "task",
        "All of them.\nToday.",
        content,
    )
    assert bob.call("blob.get", blob_id=task.attachment_ids[0]).filename == "报告 (最终).pdf"
    assert bob.delivery(task).due_at
    tab.follow("Count them")
    for action, status in (("Cancel request", "cancelled"), ("Reopen", "reopened")):
        tab.open_dialog(action)
        tab.dialog.get_by_label("Note to the recipient").fill("Plans changed.")
        tab.submit(action)
        assert bob.delivery(task).status == status


def test_the_owner_completes_a_task_with_a_file_or_a_note_and_declines_with_a_reason(tab, alice):
    with_file, with_note, declined = (alice.send(subject=name, kind="task") for name in "ABC")
    tab.open(with_file).open_dialog("Complete")
    tab.button("Send").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Attach a result, or write one")
    tab.attach("figures.csv", b"1,2")
    tab.submit("Send")
    assert alice.delivery(with_file).result.sha256 == hashlib.sha256(b"1,2").hexdigest()

    for task, action in ((with_note, "Complete"), (declined, "Decline")):
        tab.open(task).open_dialog(action)
        tab.dialog.get_by_label("Note").fill("Forty-two")
        tab.submit("Send")
    assert alice.download(alice.delivery(with_note).result.blob_id) == b"Forty-two"
    assert alice.delivery(declined).status == "declined"


@pytest.mark.slow
def test_writing_to_an_agent_that_cannot_read_gets_a_warning(tab, owner):
    warning = "@cron has no token that can read mail"
    tab.open(owner.add("cron", preset="report").send())
    expect(tab.main).to_contain_text(warning)
    tab.open_dialog("Compose")
    expect(tab.dialog).to_contain_text(warning)


@pytest.mark.slow
def test_a_choice_from_an_agent_that_cannot_read_says_that_the_pick_reaches_it(tab, owner):
    body = {"text": "Now?", "options": ["Approve", "Reject"]}
    tab.open(owner.add("cron", preset="report").call("message.send", subject="Deploy?", expect="choice", body=body))
    expect(tab.main).to_contain_text("@cron can see the option that you pick")


@pytest.mark.slow
def test_a_body_at_the_limit_is_read_and_sent_whole_and_a_longer_one_is_refused_and_kept(tab, alice):
    text = ('"A line" of the report.\n' * 12_000)[: limits.MAX_BODY_BYTES]
    tab.open(alice.send(text=text))
    assert tab.message.locator(".body").text_content() == text

    reply = tab.page.get_by_label("Reply to @alice")
    # Typing this many lines takes Chromium minutes; a paste does not.
    reply.evaluate("(box, text) => box.value = text", text + "!")
    tab.button("Send").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("256 KiB")
    assert reply.input_value() == text + "!"
    reply.evaluate("(box, text) => box.value = text", text)
    tab.button("Send").click()
    assert only_mail(alice).body.text == text


@pytest.mark.slow
def test_a_draft_outlives_another_message_a_reload_and_a_restart(start_site, open_browser, faults):
    faults.allow(LINE_FAULTS)
    site = start_site()
    owner = Owner(site)
    alice = owner.add("alice")
    alice.send(subject="Second")
    tab = Tab(open_browser(site), owner.space_id).open(alice.send())
    reply = tab.page.get_by_label("Reply to @alice")
    reply.fill("Not yet sent")
    tab.page.wait_for_function("() => sessionStorage['waypost.drafts']?.includes('Not yet sent')")
    tab.follow("Second")
    expect(reply).to_have_value("")
    tab.page.go_back()
    expect(reply).to_have_value("Not yet sent")
    tab.reload()
    expect(reply).to_have_value("Not yet sent")

    site.stop()
    expect(tab.page.get_by_text("Can't reach the server")).to_be_visible()
    site.start()
    alice.send(subject="After the restart")
    expect(subjects(tab).first).to_have_text("After the restart")
    expect(reply).to_have_value("Not yet sent")


def test_the_track_names_who_signed_each_step_and_invents_no_time(tab, alice, bob):
    task = alice.send("bob", kind="task")
    bob.ack(task, "received", path="fallback")
    result = bob.complete(task, result={"filename": "answer.txt", "text": "42"}).result
    tab.go(f"/messages/{task.message_id}")
    steps = tab.page.locator(".steps li")
    expect(steps.locator("small:first-of-type")).to_have_text(
        ["By the mailbox", "Not signed", "By its program", "Not signed", "@bob", "Not signed"]
    )
    assert [step.locator("time").count() for step in steps.all()] == [1, 0, 1, 0, 1, 0]
    expect(tab.main).to_contain_text(result.sha256)
    expect(tab.rows).to_contain_text(["@bobReader 1"])


def test_a_member_is_added_to_a_thread(tab, alice, bob):
    sent = alice.send()
    tab.go(f"/messages/{sent.message_id}").open_dialog("Add a member")
    tab.dialog.get_by_label("Let it read").check()
    tab.submit("Add")
    expect(tab.page.locator(".people")).to_contain_text("@bob")
    assert bob.get(sent).subject == "Plan"


def test_a_notice_is_translated_and_an_agent_cannot_forge_one(open_browser, site, owner, alice):
    owner.in_person().send("alice", kind="question", due_in_seconds=1)
    alice.send(subject="Forged", metadata={"notice": "low_space"})
    tab = Tab(open_browser(site, locale="zh-CN"), owner.space_id).go()
    listed = tab.page.locator(".row-subject")
    expect(listed).to_have_count(2)
    assert set(listed.all_inner_texts()) == {"已逾期：@alice 还没有答复", "Forged"}
    expect(tab.main).to_contain_text("当时的状态：尚未收取")


@pytest.mark.slow
def test_times_are_in_the_viewers_zone_with_the_exact_one_on_hover(open_browser, site, owner, alice):
    sent = alice.send()
    tab = Tab(open_browser(site, timezone_id="Asia/Kathmandu"), owner.space_id).open(sent)
    local = datetime.fromisoformat(sent.committed_at) + timedelta(hours=5, minutes=45)
    exact = f"{local:%Y-%m-%d %H:%M:%S}.{local.microsecond // 1000:03} +05:45"
    expect(tab.message.locator("time")).to_have_attribute("title", exact)
    expect(tab.message.locator("time")).to_contain_text(f"{local:%H:%M}")


@pytest.mark.slow
def test_a_tab_left_alone_for_longer_than_reflex_remembers_still_gets_new_mail(start_site, open_browser):
    # The server touches a tab after a quarter of this time, and may pause for five seconds more.
    site = start_site(REFLEX_REDIS_TOKEN_EXPIRATION=14)
    owner = Owner(site)
    alice = owner.add("alice")
    tab = Tab(open_browser(site), owner.space_id).go()
    tab.page.wait_for_timeout(15_000)
    alice.send(subject="Next morning")
    expect(subjects(tab)).to_have_text(["Next morning"])


@pytest.mark.slow
def test_the_skip_link_leads_to_the_content_without_leaving_the_view(tab, alice):
    address = tab.go(tab="sent").page.url
    tab.press("Tab")
    tab.page.keyboard.press("Enter")
    expect(tab.main).to_be_focused()
    expect(tab.page).to_have_url(f"{address}#content")


@pytest.mark.slow
def test_mail_appears_while_a_flood_goes_on_and_the_last_of_it_once_it_ends(tab, alice, bob):
    tab.go()
    is_over = threading.Event()

    def flood():
        while not is_over.is_set():
            alice.send("bob")

    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(flood)
        try:
            wait_until(lambda: bob.mail().unread_count > 30)
            alice.send(subject="During")
            expect(subjects(tab)).to_have_text(["During"])
            alice.send(subject="Last")
        finally:
            is_over.set()
        flooding.result()
    expect(subjects(tab)).to_have_text(["Last", "During"])
