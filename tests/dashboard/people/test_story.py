"""A colleague is invited, answers a question, changes role and is removed, all in open tabs."""

from playwright.sync_api import expect

from tests.support.cast import Owner
from tests.support.dashboard import Tab, expect_sign_in_page
from tests.support.people import PASSWORD, Person, sign_in
from tests.support.wire import refused


def test_a_colleague_from_her_invitation_to_her_removal(open_browser, server):
    owner = Owner(server, name="Workshop")
    alice, erin = owner.add("alice"), Person(owner, "erin")
    admin = Tab(open_browser(server), owner.space_id).go("/management/settings")
    admin.open_dialog("Invite a person")
    admin.dialog.get_by_label("Name").fill("Fay")
    admin.button("Make a link").click()
    box = admin.dialog.get_by_label("Link", exact=True)
    expect(box).not_to_have_value("")
    link = box.input_value()
    admin.submit("Close")

    page = open_browser(server, signed_in=False)
    page.goto(link)
    expect(page.get_by_text("You are invited to Workshop, as a member.")).to_be_visible()
    for repeated in ("something else", PASSWORD):
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        page.locator("[name=repeated]").fill(repeated)
        page.get_by_role("button", name="Join").click()
        if repeated != PASSWORD:
            expect(page.get_by_role("alert")).to_have_text("The two passwords differ.")
    fay, entries = Tab(page, owner.space_id).loaded(), page.get_by_role("navigation", name="Main").get_by_role("link")
    expect(entries).to_have_text(["Inbox", "Tasks", "Resources"])

    owner.call("group.create", handle="leads", member_ids=["fay", "erin"])
    alice.send("owner", subject="Salaries")
    choice = {"kind": "question", "expect": "choice", "body": {"text": "Ship?", "options": ["Yes", "No"]}}
    asked, late = (alice.send("leads", subject=subject, **choice) for subject in ("Release", "Hotfix"))
    expect(fay.mail).to_have_count(2)
    erin.reply(late, "No")
    expect(fay.open(late).message).to_contain_text("@erin answered first")
    fay.open(asked).button("Yes").click()
    assert alice.obligations(message_id=asked.message_id, wait_seconds=30).answer["from"] == "fay"
    task = alice.task("leads", subject="Notes")
    fay.go("/tasks").open_dialog("Take this task")
    fay.submit("Take this task")
    assert alice.delivery(task).holder == "fay"

    fay.go("/account")
    for name, value in {"current": PASSWORD, "password": "her second one", "repeated": "her second one"}.items():
        page.locator(f"[name={name}]").fill(value)
    fay.button("Change password").click()
    expect(page.get_by_text("Password changed")).to_be_visible()
    with refused("UNAUTHENTICATED"):
        sign_in(server, "fay")

    expect(fay.go("/management/messages").main).to_contain_text("Only an owner of this Space")
    row = admin.rows.filter(has_text="@fay")
    row.get_by_role("button", name="Change role").click()
    admin.dialog.get_by_role("radio", name="Owner").check()
    admin.submit("Save")
    expect(fay.main).to_contain_text("Salaries")
    owner.call("person.set_role", actor_id="fay", role="member")
    expect(fay.main).to_contain_text("Only an owner of this Space")
    assert "Salaries" not in fay.everything_held()

    page.get_by_role("button", name="中文").click()
    expect(entries.first).to_have_count(0)
    elsewhere = open_browser(server, signed_in=False)
    elsewhere.goto("/")
    elsewhere.get_by_label("Name").fill("fay")
    elsewhere.get_by_label("Password").fill("her second one")
    elsewhere.get_by_role("button", name="Sign in").click()
    expect(elsewhere.get_by_role("heading", name="信箱", exact=True)).to_be_visible()

    row.get_by_role("button", name="Remove").click()
    expect(admin.dialog).to_be_visible()
    admin.submit("Remove")
    for tab in (page, elsewhere):
        expect_sign_in_page(tab)
        assert "Release" not in tab.content()
