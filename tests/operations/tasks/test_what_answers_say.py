"""A reply's note says whether its asker can see it."""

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
