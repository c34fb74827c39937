"""Conversations, and what a message is shown to say."""

import base64
import io

import pytest
import segno
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def thread_of(agent, length, question_at=None):
    sent = [agent.send(subject="Long", text="Note 0.")]
    for number in range(1, length):
        kind = "question" if number == question_at else "info"
        sent.append(agent.reply(sent[0], f"Note {number}.", recipient_ids=["owner"], kind=kind))
    return sent


@pytest.mark.parametrize("size", [(1280, 720), (390, 760)], ids=["wide", "phone"])
def test_a_long_thread_is_one_row_that_opens_at_its_question_and_unfolds_in_place(tab, owner, alice, size):
    sent = thread_of(alice, 125, question_at=60)
    owner.call("inbox.mark_seen", message_ids=[each.message_id for each in sent[:59]])
    tab.page.set_viewport_size({"width": size[0], "height": size[1]})
    expect(tab.go().mail).to_have_count(1)
    expect(tab.mail).to_contain_text("125")
    expect(tab.mail).to_contain_text("Needs your answer")
    tab.follow("Long")
    expect(tab.message.get_by_text("Note 60.")).to_be_in_viewport()
    expect(tab.page.get_by_role("heading", name="Long")).to_be_in_viewport()
    expect(tab.page.get_by_role("article").nth(1)).to_contain_text("Note 61.")

    for text in ("Note 30.", "Note 32.", "Note 31."):
        folded = tab.page.locator(".thread-row", has_text=text)
        folded.evaluate("row => row.scrollIntoView({block: 'center'})")
        top = folded.bounding_box()["y"]
        folded.click()
        expect(tab.message).to_contain_text(text)
        assert tab.settled().message.bounding_box()["y"] == pytest.approx(top, abs=8)

    tab.follow("10 earlier messages")
    expect(tab.message.get_by_text("Note 9.")).to_be_in_viewport()
    expect(tab.page.locator(".entry").first).to_contain_text("Note 0.")
    tab.follow("65 later messages")
    tab.follow("14 later messages")
    expect(tab.page.locator(".entry").last).to_contain_text("Note 124.")
    tab.reload()
    expect(tab.message.get_by_text("Note 111.")).to_be_in_viewport()
    assert alice.delivery(sent[60]).state == "DELIVERY_PENDING"


def test_the_other_recipients_steps_do_not_hide_the_next_message(tab, alice, bob):
    first = alice.send("owner", "bob", subject="For both")
    alice.reply(first, "The next one.", recipient_ids=["owner"])
    tab.open(first)
    expect(tab.page.get_by_role("article").get_by_text("The next one.")).to_be_in_viewport()
    expect(tab.page.locator(".steps")).to_be_hidden()
    tab.page.locator(".track summary").click()
    expect(tab.page.locator(".steps")).to_be_visible()


def test_badges_say_how_a_request_ended_and_a_reopened_question_has_its_options(tab, owner, alice):
    me = owner.in_person()
    for outcome, label in (("failed", "Reported as failed"), ("declined", "Declined")):
        alice.complete(me.task("alice", subject=outcome), outcome=outcome, note="No disk.")
        expect(tab.go().mail.first.locator(".badge")).to_have_text([label])
        tab.follow(outcome, tab.mail.first)
        expect(tab.message.locator("header .badge")).to_have_text([label])

    question = alice.send(
        subject="When?", expect="choice", kind="question", body={"text": "Say.", "options": ["Monday", "Friday"]}
    )
    alice.revise(question, "cancel")
    expect(tab.mail.first.locator(".badge")).to_have_text(["Cancelled"])
    expect(tab.open(question).message.locator("header .badge")).to_have_text(["Question", "Cancelled"])
    alice.revise(question, "reopen")
    expect(tab.message.locator("header .badge")).to_have_text(["Question", "Reopened"])
    expect(tab.mail.first.locator(".badge")).to_have_text(["Needs your choice"])
    tab.follow("When?", tab.mail.first)
    expect(tab.message.get_by_role("button", name="Friday")).to_be_enabled()


def test_a_report_keeps_its_meaning_as_markdown_under_its_files_and_a_picture_zooms(tab, alice):
    picture = io.BytesIO()
    segno.make("chart").save(picture, kind="png", scale=100)
    files = [
        {"filename": "chart.png", "content_type": "image/png", "base64": base64.b64encode(picture.getvalue()).decode()},
        {"filename": "log.txt", "text": "ok"},
    ]
    text = (
        "- [x] done\n- [ ] not yet\n\n10~20 元，或 30~40 元\n\n**注意：**这是 https://example.com/a，然后\n\n"
        f"```\n{'wide ' * 200}\n```\n\n{'| column ' * 40}|\n{'|---' * 40}|\n"
    )
    tab.open(alice.send(text=text, attachments=files)).button("Markdown").click()
    body = tab.message.locator(".markdown")
    expect(body.get_by_role("checkbox").first).to_be_checked()
    expect(body.get_by_role("checkbox").last).not_to_be_checked()
    expect(body).to_contain_text("10~20 元，或 30~40 元")
    expect(body.locator("strong")).to_have_text("注意：")
    expect(body.get_by_role("link")).to_have_text("https://example.com/a")
    expect(body.get_by_role("link")).to_have_attribute("target", "_blank")
    for wide in ("pre", "table"):
        assert body.locator(wide).evaluate("part => { part.scrollLeft = 50; return part.scrollLeft }") == 50
    assert all(each.bounding_box()["y"] < body.bounding_box()["y"] for each in tab.message.locator(".file").all())

    tab.open_dialog("Enlarge chart.png")
    image = tab.dialog.get_by_role("img", name="chart.png")
    expect(image).to_have_js_property("naturalWidth", 1900)
    assert image.bounding_box()["width"] < 700
    image.click()
    expect(image).to_have_js_property("width", 1900)
