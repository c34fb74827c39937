"""Nothing typed is lost, and nothing is sent twice."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.support.dashboard import expect_sign_in_page
from tests.support.markers import marker
from tests.support.process import wait_until

WAITING = "Waiting for the server"
OVERTAKEN = "This had already been sent. Changes that you made afterwards were not."


def got(agent):
    """Each message's text and files, oldest first."""
    messages = [agent.get(item) for item in reversed(agent.mail(box="inbox").items)]
    return [(each.body.text, *map(agent.download, each.attachment_ids or [])) for each in messages]


def box_of(tab):
    return tab.page.get_by_label("Reply to @alice")


def go_down(tab, line):
    line.down()
    expect(tab.page.get_by_text("Can't reach the server")).to_be_visible()


def catch_up(tab, alice):
    """A push comes after the answers to whatever the tab has sent before."""
    subject = marker()
    alice.send(subject=subject)
    expect(tab.mail.filter(has_text=subject)).to_have_count(1)
    tab.loaded()


def pick_file(tab, name):
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Attach").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": name.encode()})


def test_a_reply_whose_answer_is_lost_arrives_once_with_its_file(tab, line, alice):
    box_of(tab.open(alice.send())).fill("Only once")
    tab.attach("plan.txt", b"the plan")
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: got(alice))
    expect(tab.main).to_contain_text("Sending…")
    expect(tab.button("Send")).to_be_disabled()
    line.cut()
    expect(box_of(tab)).to_have_value("")
    expect(tab.button("Remove plan.txt")).to_have_count(0)
    assert got(alice) == [("Only once", b"the plan")]


@pytest.mark.slow
def test_a_reply_keeps_its_file_through_a_restart_and_goes_once_through_another(tab, line, server, alice):
    box_of(tab.open(alice.send())).fill("With the plan")
    tab.attach("plan.txt", b"the plan")
    server.restart()
    catch_up(tab, alice)
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: got(alice))
    line.down()
    server.restart()
    line.up()
    expect(tab.page.get_by_text("It was not sent twice")).to_be_visible()
    expect(box_of(tab)).to_have_value("")
    assert got(alice) == [("With the plan", b"the plan")]


@pytest.mark.slow
def test_a_reply_that_waits_when_the_page_is_left_is_settled_and_spares_other_drafts(tab, line, alice):
    first, second = alice.send(subject="First"), alice.send(subject="Second")
    box_of(tab.open(first)).fill("One")
    tab.attach("one.txt", b"1")
    tab.follow("Second")
    box_of(tab).fill("Two")
    tab.attach("two.txt", b"2")
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: got(alice))
    tab.page.goto("about:blank")
    line.cut()
    expect(box_of(tab.open(second))).to_have_value("")
    tab.open(first).button("Send").click()
    expect(box_of(tab)).to_have_value("")
    assert got(alice) == [("Two", b"2"), ("One", b"1")]


@pytest.mark.slow
def test_a_reply_begun_to_another_message_of_the_thread_is_pointed_to(tab, alice):
    first = alice.send()
    box_of(tab.open(first)).fill("Half a thought")
    expect(box_of(tab.open(alice.reply(first)))).to_have_value("")
    tab.follow("Your draft for another message here: Half a thought")
    expect(box_of(tab)).to_have_value("Half a thought")
    expect(tab.main).not_to_contain_text("Your draft for another")


@pytest.mark.slow
def test_a_reply_sent_without_a_line_waits_and_a_correction_takes_it_back(tab, line, alice):
    box = box_of(tab.open(alice.send()))
    go_down(tab, line)
    box.fill("Deploy at 3")
    tab.button("Send").click()
    expect(tab.main).to_contain_text(WAITING)
    box.fill("Deploy at 4")
    expect(tab.main).to_contain_text("Held until you send it again")
    line.up()
    catch_up(tab, alice)
    expect(box).to_have_value("Deploy at 4")
    assert got(alice) == []

    go_down(tab, line)
    tab.button("Send").click()
    expect(tab.main).to_contain_text(WAITING)
    line.up()
    expect(box).to_have_value("")
    assert got(alice) == [("Deploy at 4",)]


@pytest.mark.slow
@pytest.mark.parametrize("is_sent_again", [False, True])
def test_a_reply_that_is_changed_after_it_got_through_says_so_and_keeps_the_change(tab, line, alice, is_sent_again):
    box = box_of(tab.open(alice.send()))
    box.fill("Deploy at 3")
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: got(alice))
    go_down(tab, line)
    box.fill("Deploy at 4")
    if is_sent_again:
        tab.button("Send").click()
    line.up()
    expect(tab.main).to_contain_text(OVERTAKEN)
    expect(box).to_have_value("Deploy at 4")
    assert got(alice) == [("Deploy at 3",)]
    link = tab.page.get_by_role("link", name="See what was sent").get_attribute("href")
    assert alice.mail(box="inbox").items[0].message_id in link

    tab.button("Send").click()
    expect(box).to_have_value("")
    assert got(alice) == [("Deploy at 3",), ("Deploy at 4",)]


@pytest.mark.slow
def test_words_typed_while_a_send_is_on_a_slow_line_stay_in_the_box_or_the_dialog(tab, line, alice):
    box = box_of(tab.open(alice.send()))
    box.fill("Yes")
    line.loses_answers = True
    box.press("Control+Enter")
    wait_until(lambda: got(alice))
    tab.page.keyboard.type(", 周五")
    line.lag = 0.25
    line.cut()
    expect(tab.main).to_contain_text(OVERTAKEN)
    expect(box).to_be_focused()
    expect(box).to_have_value("Yes, 周五")
    tab.button("Discard this").click()
    expect(box).to_have_value("")

    tab.open_dialog("Compose")
    tab.dialog.get_by_label("Subject").fill("Plan B")
    line.lag = 1.5
    tab.dialog.get_by_label("Text").press("Control+Enter")
    tab.page.keyboard.type("More")
    expect(tab.dialog).to_contain_text(OVERTAKEN)
    expect(tab.dialog.get_by_label("Text")).to_have_value("More")
    assert got(alice) == [("Yes",), ("",)]


@pytest.mark.slow
def test_the_second_click_of_a_double_click_on_send_does_not_stop_the_draft(tab, line, alice):
    tab.go().open_dialog("Compose")
    tab.dialog.get_by_label("Subject").fill("Once")
    line.lag = 0.5
    tab.button("Send").dblclick(delay=50, position={"x": 15, "y": 18})
    expect(tab.dialog).to_have_count(0)
    assert alice.subjects() == ["Once"]


@pytest.mark.slow
def test_all_of_compose_outlives_escape_a_reload_and_a_restart(tab, line, server, owner, alice, bob):
    first = owner.in_person().task("alice", subject="First")
    tab.go().open_dialog("Compose")
    for name in ("alice", "bob"):
        tab.dialog.get_by_label("Add a recipient").select_option(label=f"{name} (@{name})")
    tab.button("Remove @alice").click()
    tab.dialog.get_by_label("Subject").fill("Count them")
    tab.dialog.get_by_role("radio", name="Task").check()
    tab.dialog.get_by_label("Deadline").select_option(label="4 hours")
    tab.dialog.get_by_label("I must accept").check()
    tab.dialog.get_by_text("Start only after").click()
    tab.dialog.get_by_role("checkbox", name="First", exact=True).check()
    tab.attach("list.txt", b"one, two")
    tab.press("Escape")
    expect(tab.dialog).to_have_count(0)

    tab.open_dialog("Compose")
    go_down(tab, line)
    tab.dialog.get_by_label("Text").press_sequentially("Today.\n今天。")
    server.restart()
    line.up()
    tab.reload()
    expect(tab.dialog).to_be_visible()
    tab.submit("Send")

    [task] = owner.inspect("messages", query="Count")
    task = owner.call("message.inspect", message_id=task.message_id)
    [owed] = task.obligations
    assert (task.kind, task.subject, task.body.text) == ("task", "Count them", "Today.\n今天。")
    assert (owed.recipient_id, owed.needs_acceptance) == (bob.actor_id, True)
    assert [needed.message_id for needed in task.needed] == [first.message_id]
    assert [file.filename for file in task.attachments] == ["list.txt"]
    assert (datetime.fromisoformat(owed.due_at) - datetime.fromisoformat(task.committed_at)).seconds == 4 * 3600

    tab.open_dialog("Compose")
    expect(tab.dialog.get_by_label("Subject")).to_have_value("")
    tab.dialog.get_by_label("Subject").fill("Never mind")
    tab.button("Discard the draft").click()
    expect(tab.dialog.get_by_label("Subject")).to_have_value("")


@pytest.mark.slow
def test_notes_outlive_a_reload_and_a_completion_is_made_once(tab, line, owner, alice):
    task, asked = alice.task(), owner.in_person().task("alice")
    tab.open(asked).open_dialog("Cancel request")
    tab.dialog.get_by_label("Note").fill("Not needed")
    tab.open(task).open_dialog("Decline")
    tab.dialog.get_by_label("Note").fill("Forty-two")
    said = []
    tab.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: said.append(frame)))
    tab.reload()
    # The dialog from before the reload shows for a moment and closes. Only then does the draft ask for it again.
    wait_until(lambda: tab.settled() and "open_dialog" in "".join(said))
    expect(tab.dialog.get_by_role("radio", name="Declined")).to_be_checked()
    tab.submit("Cancel")
    tab.open_dialog("Complete")
    expect(tab.dialog.get_by_role("radio", name="Done")).to_be_checked()
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: alice.delivery(task).status == "closed")
    line.cut()
    expect(tab.dialog).to_have_count(0)
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    assert alice.download(alice.delivery(task).result.blob_id) == b"Forty-two"

    expect(tab.open(asked).dialog.get_by_label("Note")).to_have_value("Not needed")


@pytest.mark.slow
def test_typing_goes_on_where_it_was_after_a_restart_and_sets_off_no_shortcut(tab, server, alice):
    alice.send(subject="Other")
    box_of(tab.open(alice.send(subject="Open"))).fill("I it")
    keyboard = tab.page.keyboard

    def type_across_a_restart(field):
        keyboard.press("Home")
        keyboard.press("ArrowRight")
        keyboard.type(" s")
        server.restart()
        catch_up(tab, alice)
        expect(field).to_be_focused()
        keyboard.type("ee")
        expect(field).to_have_value("I see it")

    type_across_a_restart(box_of(tab))
    tab.open_dialog("Compose")
    tab.dialog.get_by_label("Text").fill("I it")
    type_across_a_restart(tab.dialog.get_by_label("Text"))
    expect(tab.page.locator(".subject h2")).to_have_text("Open")


@pytest.mark.slow
def test_a_draft_that_was_left_with_back_does_not_catch_the_keys_that_pass_it(tab, alice):
    oldest, _, newest = (alice.send(subject=name) for name in ("Oldest", "Middle", "Newest"))
    tab.open(newest).follow("Middle")
    box_of(tab).fill("Later")
    tab.page.go_back()
    tab.loaded().press("j")
    expect(box_of(tab)).to_have_value("Later")
    tab.loaded().press("j")
    expect(tab.page).to_have_url(re.compile(oldest.message_id))


@pytest.mark.slow
def test_drafts_out_of_sight_are_listed_on_every_page_and_lead_back_to_their_forms(tab, line, alice):
    drafts = tab.page.get_by_role("navigation", name="Drafts").get_by_role("link")
    task = alice.task(subject="Count")
    box_of(tab.open(alice.send())).fill("Half a thought")
    expect(drafts).to_have_count(0)
    tab.open_dialog("Compose")
    tab.dialog.get_by_label("Subject").fill("Plan B")
    tab.submit("Close")

    # This completion gets through, and so its button is gone by the time that the changed note is wanted.
    tab.follow("Count")
    tab.open_dialog("Complete")
    tab.dialog.get_by_label("Note").fill("Forty-two")
    line.loses_answers = True
    tab.button("Send").click()
    wait_until(lambda: alice.delivery(task).status == "closed")
    tab.dialog.get_by_label("Note").fill("Forty-three")
    line.cut()
    expect(tab.dialog).to_contain_text(OVERTAKEN)
    # Only now, since a key that is pressed just before a cut can be lost with the line.
    tab.press("Escape")
    expect(tab.dialog).to_have_count(0)
    expect(tab.button("Complete")).to_have_count(0)

    tab.go("/agents")
    expect(drafts).to_have_text(["Half a thought", "Plan B", "Forty-three"])
    tab.follow("Forty-three")
    expect(tab.dialog).to_contain_text(OVERTAKEN)
    expect(tab.dialog.get_by_label("Note")).to_have_value("Forty-three")
    tab.button("Discard this").click()
    tab.press("Escape")
    tab.follow("Plan B")
    expect(tab.dialog.get_by_label("Subject")).to_have_value("Plan B")
    tab.submit("Send")
    box_of(tab).fill("")
    tab.follow("Agents")
    expect(drafts).to_have_count(0)


@pytest.mark.slow
def test_an_upload_ends_on_a_slow_line_and_one_that_is_cut_says_so(tab, line, alice):
    alice.send(subject="Second")
    box_of(tab.open(alice.send())).fill("Here")
    line.lag = 0.25
    tab.attach("slow.txt", b"slow")
    expect(tab.button("Send")).to_be_enabled()
    line.lag = 0

    def stall(name):
        line.stalls_uploads, before = True, line.stalled_uploads
        pick_file(tab, name)
        wait_until(lambda: line.stalled_uploads > before)
        expect(tab.button("Send")).to_be_disabled()

    stall("given-up.txt")
    tab.button("Uploading…").click()
    expect(tab.button("Send")).to_be_enabled()

    stall("reloaded.txt")
    tab.reload()
    expect(tab.page.get_by_role("alert")).to_contain_text("did not finish: reloaded.txt")

    stall("cut.txt")
    tab.follow("Second")
    expect(tab.button("Send")).to_be_enabled()
    tab.page.go_back()
    expect(tab.button("Send")).to_be_disabled()
    line.down()
    expect(tab.page.get_by_role("alert")).to_contain_text("did not finish: cut.txt")
    line.up()
    tab.button("Send").click()
    expect(box_of(tab)).to_have_value("")
    assert got(alice) == [("Here", b"slow")]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["question", "task"])
def test_only_the_first_option_that_is_clicked_is_sent(tab, line, alice, kind):
    body = {"text": "Merge?", "options": ["Yes", "No"]}
    tab.open(alice.send(kind=kind, body=body))
    line.lag = 0.25
    tab.button("Yes").dblclick()
    tab.button("No").click(force=True)
    expect(tab.page.get_by_text("Stored in the mailbox")).to_be_visible()
    line.lag = 0
    tab.reload()
    expect(tab.button("Yes")).to_be_disabled()
    assert got(alice) == [("Yes",)]


@pytest.mark.slow
def test_a_choice_that_is_stopped_too_late_is_not_followed_by_another(tab, line, alice):
    tab.open(alice.task(body={"text": "Merge?", "options": ["Yes", "No"]}))
    line.loses_answers = True
    tab.button("Yes").click()
    wait_until(lambda: got(alice))
    tab.button("Stop").click()
    tab.button("No").click()
    line.cut()
    expect(tab.main).to_contain_text(OVERTAKEN)
    expect(tab.button("No")).to_be_disabled()
    assert got(alice) == [("Yes",)]


def test_a_reply_of_spaces_is_refused_and_a_file_alone_is_not(tab, alice):
    question = alice.send(kind="question")
    box_of(tab.open(question)).fill(" \u3000\n")
    tab.button("Send").click()
    expect(tab.page.get_by_role("alert")).to_contain_text("Write something, or attach a file.")
    assert (alice.delivery(question).status, got(alice)) == ("open", [])
    box_of(tab).fill("")
    tab.attach("answer.txt", b"42")
    tab.button("Send").click()
    assert wait_until(lambda: got(alice)) == [("", b"42")]


@pytest.mark.slow
def test_a_draft_that_a_privacy_rule_blocked_goes_once_it_is_mended(tab, owner, alice):
    owner.set_privacy(("regex", "hunter2"), mode="block")
    box = box_of(tab.open(alice.send()))
    box.fill("It is hunter2")
    tab.button("Send").click()
    expect(tab.page.get_by_role("alert")).to_be_visible()
    expect(box).to_have_value("It is hunter2")
    box.fill("It is in the safe")
    tab.button("Send").click()
    expect(box).to_have_value("")
    assert got(alice) == [("It is in the safe",)]


@pytest.mark.slow
def test_a_full_storage_is_reported_and_the_reply_still_goes(tab, alice):
    tab.open(alice.send()).page.evaluate("sessionStorage.filler = 'x'.repeat(5_200_000)")
    box_of(tab).fill("y" * 60_000)
    expect(tab.main).to_contain_text("a reload would lose this draft")
    tab.button("Send").click()
    expect(box_of(tab)).to_have_value("")
    assert got(alice) == [("y" * 60_000,)]


@pytest.mark.slow
def test_another_persons_draft_is_neither_shown_nor_sent_and_signing_out_leaves_none(tab, line, owner, alice):
    box_of(tab.open(alice.send())).fill("Private words")
    go_down(tab, line)
    tab.button("Send").click()
    # As if the tab had been someone else's until their sign-in ran out.
    tab.page.evaluate(
        "own => sessionStorage['waypost.drafts'] = sessionStorage['waypost.drafts'].replaceAll(own, 'act_other')",
        owner.actor_id,
    )
    tab.page.goto("about:blank")
    line.up()
    tab.page.go_back()
    catch_up(tab.loaded(), alice)
    expect(box_of(tab)).to_have_value("")
    assert "Private words" in tab.everything_held()
    assert got(alice) == []

    tab.button("Sign out").click()
    expect_sign_in_page(tab.page)
    assert "Private words" not in tab.everything_held()
