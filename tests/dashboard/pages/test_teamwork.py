"""The board, groups, and the mail of a team."""

import pytest
from playwright.sync_api import expect

from tests.support.process import wait_until


def column(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True)


def card(tab, subject):
    return tab.page.locator(".task").filter(has=tab.page.get_by_role("heading", name=subject, exact=True))


def revise(tab, subject, action):
    card(tab, subject).get_by_role("button", name=action).click()
    expect(tab.dialog).to_contain_text(subject)


def test_the_owner_runs_a_day_from_the_board(tab, owner, alice, bob):
    build = alice.task("team", subject="Build")
    tab.go("/tasks").open_dialog("Add a task")
    tab.dialog.get_by_label("Subject").fill("Ship")
    tab.dialog.get_by_label("I must accept the result").check()
    tab.dialog.get_by_text("Start only after other tasks").click()
    tab.dialog.get_by_label("Build").check()
    tab.button("Send").dblclick()
    expect(column(tab, "Blocked").locator(".task")).to_contain_text(["Waits forBuildFree to claim"])

    bob.claim()
    bob.progress(build, note="Half way.")
    for fact in ("@bob", "Half way.", "Lease ends in 30 minutes"):
        expect(column(tab, "In progress")).to_contain_text(fact)
    bob.reply(build, "Which branch?", kind="question")
    expect(card(tab, "Build")).to_contain_text("Lease paused on a question")
    expect(card(tab, "Build")).not_to_contain_text("Lease ends")

    revise(tab, "Build", "Release")
    tab.submit("Release")
    assert alice.delivery(build).status == "unclaimed"
    revise(tab, "Build", "Reassign")
    tab.dialog.get_by_label("Give it to").select_option(bob.actor_id)
    tab.submit("Reassign")
    [moved] = bob.obligations(side="owed_by_me").items
    bob.complete(moved, result="Built.")

    ship = alice.claim()
    alice.complete(ship.obligation, result="Shipped.")
    expect(column(tab, "To accept")).to_contain_text("The result waits for you to accept it")
    tab.page.set_viewport_size({"width": 390, "height": 664})
    expect(card(tab, "Ship").get_by_role("button", name="Accept")).to_be_in_viewport()
    revise(tab, "Ship", "Accept")
    tab.button("Accept").dblclick()
    expect(column(tab, "Done").get_by_role("heading", level=3)).to_have_text(["Ship", "Build"])
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    assert [each.status for each in owner.call("task.board").done.items] == ["closed", "closed"]


@pytest.mark.slow
def test_an_idle_board_keeps_time_and_a_long_column_leads_to_the_rest(tab, owner, alice, bob):
    for number in range(23):
        alice.task("team", subject=f"Task {number}")
    bob.claim()
    bob.reserve("src/", project="shop")
    tab.page.clock.install()
    tab.go("/tasks")
    expect(card(tab, "Task 0")).to_contain_text("Lease ends in 30 minutes")
    tab.page.clock.fast_forward("10:00")
    expect(card(tab, "Task 0")).to_contain_text("Lease ends in 20 minutes")
    # Nothing is pushed when a reservation runs out.
    bob.reserve("docs/")
    expect(tab.rows).to_have_count(2)
    bob.reserve("docs/", lease_seconds=1)
    wait_until(lambda: len(owner.call("task.board").reservations) == 1)
    tab.page.clock.fast_forward("00:21")
    expect(tab.rows).to_have_count(1)

    tab.open_dialog("End")
    tab.submit("End reservation")
    assert alice.reserve("src/", project="shop").reservations

    revise(tab, "Task 1", "Cancel request")
    tab.dialog.get_by_label("Note to the recipient").fill("Not needed.")
    tab.submit("Cancel request")
    expect(column(tab, "Done")).to_contain_text("Cancelled")
    expect(column(tab, "Free")).to_contain_text("1 more not shown")
    tab.follow("List all: Free to claim")
    expect(tab.rows).to_have_count(21)


@pytest.mark.slow
def test_the_owner_makes_changes_and_removes_groups(tab, owner, alice, bob):
    def members():
        return {group.handle: set(group.member_ids) for group in owner.call("group.list").items}

    alice.send("team", text="The word is swordfish.")
    tab.go("/agents").open_dialog("Connect an agent")
    tab.dialog.get_by_label("Name").fill("carol")
    tab.dialog.get_by_role("radio", name="Teammate").check()
    tab.dialog.get_by_label("Join the team").uncheck()
    tab.button("Create agent").click()
    tab.new_token()
    tab.submit("Done")
    owner.set_privacy(("literal", "swordfish"))
    for name in ("dave", "caller"):
        owner.token_for(owner.add(name, "assistant"))
    expect(tab.main).to_contain_text("but are not in @team.")
    tab.page.get_by_role("checkbox", name="@caller").uncheck()
    tab.button("Add to the team").click()
    expect(tab.main).to_contain_text("The privacy rules keep 1 earlier message of @team from @dave.")
    assert len(members()["team"]) == 3

    tab.follow("Groups")
    tab.open_dialog("New group")
    tab.dialog.get_by_label("Handle").fill("docs")
    tab.dialog.get_by_label("@alice").check()
    tab.submit("Create")
    tab.open_dialog("Members")
    tab.dialog.get_by_label("@alice").uncheck()
    tab.dialog.get_by_label("@bob").check()
    tab.submit("Save")
    assert members()["docs"] == {bob.actor_id}

    expect(tab.go("/agents/bob").main).to_contain_text("@docs, @team")
    tab.open_dialog("Issue a token")
    tab.dialog.get_by_role("radio", name="Chosen ones").check()
    tab.dialog.get_by_label("@docs (group)").check()
    tab.button("Issue a token").click()
    tab.new_token()
    tab.go("/agents/bob?tab=connections")
    expect(tab.rows.first).to_contain_text("May write to: @docs")

    tab.go("/agents?kind=group").open_dialog("Remove")
    tab.submit("Remove")
    assert set(members()) == {"team"}


def test_only_an_option_answers_a_choice_even_of_a_disabled_agent(tab, owner, alice, bob):
    body = {"text": "Merge?", "options": ["Yes", "No"]}
    asked = alice.send("owner", "bob", kind="question", expect="choice", body=body)
    tab.open(asked).page.get_by_label("Reply to all: also @bob").check()
    tab.page.get_by_label("Reply to @alice").fill("Hang on.")
    tab.button("Send").click()
    expect(tab.page.get_by_text("The question stays open until you pick an option")).to_be_visible()
    assert bob.mail(box="inbox").items[0].preview == "Hang on."

    owner.disable(alice)
    expect(tab.main).to_contain_text("@alice is disabled")
    tab.page.get_by_label("A note to go with your choice").fill("Tests are red.")
    tab.button("No").dblclick()
    expect(tab.message).to_contain_text("Chosen by you: NoTests are red.")
    expect(tab.page.get_by_role("alert")).to_have_count(0)
    assert [row.preview for row in owner.inspect("messages", producer_id=owner.actor_id)] == ["No", "Hang on."]


@pytest.mark.slow
def test_a_task_for_any_one_of_two_shows_its_holder_and_its_result_needs_the_owner(tab, owner, alice, bob):
    me = owner.in_person()
    earlier = me.task("alice", subject="Count")
    tab.go().open_dialog("Compose")
    for agent in (alice, bob):
        tab.dialog.get_by_label("Add a recipient…").select_option(agent.actor_id)
        expect(tab.button(f"Remove @{agent.handle}")).to_be_visible()
    tab.dialog.get_by_label("Subject").fill("Report")
    tab.dialog.get_by_role("radio", name="Task").check()
    tab.dialog.get_by_text("Start only after other tasks").click()
    for label in ("Whoever claims it first", "I must accept the result", "Count"):
        tab.dialog.get_by_label(label).check()
    tab.submit("Send")
    alice.complete(earlier, result="Seven.")

    task = wait_until(bob.claim)
    bob.progress(task.obligation, note="Half way.")
    tab.open(task)
    for fact in ("To @alice, @bob", "Builds onCountClosedresult.txt", "Claimed from @alice+bob", "Half way."):
        expect(tab.main).to_contain_text(fact)
    expect(tab.page.get_by_label("Reply to @bob")).to_be_visible()

    bob.complete(task.obligation, result="All seven.")
    tab.follow("Needs you")
    tab.follow("Result to accept")
    expect(tab.message).to_contain_text("All seven.")
    tab.open_dialog("Accept")
    tab.submit("Accept")
    assert me.delivery(task).status == "closed"

    tab.open(bob.send("owner", "team", subject=None, forward_id=task.message_id))
    expect(tab.message).to_contain_text("To you, @team")
    tab.follow("Open the message that was forwarded")
    expect(tab.main.get_by_role("heading", name="Report")).to_be_visible()
