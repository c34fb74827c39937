"""What answers say is true: whether an asker can see a reply, and whose words a note is."""

CHOICE = {"kind": "question", "expect": "choice", "body": {"text": "Now?", "options": ["Approve", "Reject"]}}


def test_a_choice_is_not_said_to_be_out_of_a_send_only_askers_reach(owner):
    script, person = owner.add("script", preset="report"), owner.in_person()
    asked = script.call("message.send", subject="Deploy?", **CHOICE)
    assert "No token lets @script read mail." in person.reply(asked, "Hang on").honest_note
    note = person.reply(asked, "Approve").honest_note
    assert ("can see your choice" in note, "No token lets" in note) == (True, False)
    assert script.delivery(asked).option == "Approve"


def test_an_answer_to_a_disabled_agent_says_that_it_waits(owner, alice, bob):
    asked = alice.send("bob", kind="question")
    owner.disable(alice)
    assert "@alice is disabled" in bob.reply(asked).honest_note


def test_a_listed_note_of_an_earlier_holder_names_its_writer(alice, bob, carol):
    def listed():
        [owed] = alice.call("obligation.list").items
        return owed.to, owed.note, getattr(owed, "note_by", None)

    task = alice.task("team")
    bob.call("task.claim")
    bob.complete(task, outcome="released", note="Half done")
    carol.call("task.claim")
    assert listed() == ("carol", "Half done", "bob")
    carol.progress(task, note="Nearly there")
    assert listed() == ("carol", "Nearly there", None)
