from tests.support.wire import refused

KEY = "sk-abcdefghijklmnop1234"
FILE = [{"filename": "plan.txt", "text": f"Use {KEY}"}]


def forward(sender, message, to, **fields):
    return sender.send(to, **{"subject": None, "body": None, "forward_id": message.message_id} | fields)


def test_a_forward_passes_on_the_text_and_the_files(alice, bob, carol):
    original = alice.send("bob", subject="Plan", text="Ship on Friday.", attachments=FILE)
    copy = carol.open(forward(bob, original, "carol", body={"text": "See this."}))
    assert (copy.subject, copy["from"], copy.forward_id) == ("Fwd: Plan", "bob", original.message_id)
    assert copy.body.text.startswith("See this.\n\n--- Forwarded from @alice")
    assert copy.body.text.endswith("Ship on Friday.")
    assert carol.download(copy.attachment_ids[0]) == FILE[0]["text"].encode()
    with refused("NOT_FOUND"):
        carol.get(original)


def test_only_what_the_sender_may_read_can_be_forwarded(owner, alice, bob, carol):
    original = alice.send("bob")
    for sender in (carol, owner.token_for(bob, ["message.send"])):
        with refused("NOT_FOUND"):
            forward(sender, original, "owner")


def test_the_copy_is_screened_anew_and_the_original_stays(owner, alice, bob, carol):
    owner.set_privacy("credential", all_agents=False, actor_ids=[carol.actor_id])
    original = alice.send("bob", text=KEY, attachments=FILE)
    copy = carol.open(forward(bob, original, "carol"))
    assert (KEY in copy.body.text, carol.download(copy.attachment_ids[0])) == (False, b"Use [REDACTED]")
    assert KEY.encode() in bob.download(bob.get(original).attachment_ids[0])


def test_forwards_are_erased_with_their_original(owner, alice, bob, carol):
    original = alice.send("bob", subject="Hunter2", text="hunter2", attachments=FILE)
    first = forward(bob, original, "carol")
    second = forward(carol, first, "alice")
    reply = alice.reply(second)
    erased = owner.call("erase", message_id=original.message_id, reason="A leak")
    assert set(erased.message_ids) == {each.message_id for each in (original, first, second)}
    assert (carol.mail(query="hunter2").items, carol.get(reply).subject) == ([], "Re: [erased]")
    with refused("INVALID_ARGUMENT", "erased"):
        forward(bob, original, "carol")


def test_erasing_a_message_takes_its_subject_out_of_forwards_of_its_replies(owner, alice, bob, carol):
    original = alice.send("bob", subject="Hunter2")
    first = forward(alice, bob.reply(original, "Noted."), "carol", body={"text": "See this."})
    second = forward(carol, first, "bob", subject="My own subject")
    reply = carol.reply(first)
    owner.call("erase", message_id=original.message_id, reason="A leak")
    assert [agent.mail(query="hunter2").items for agent in (alice, bob, carol)] == [[]] * 3
    kept = [carol.get(each) for each in (first, second, reply)]
    assert [each.subject for each in kept] == ["Fwd: [erased]", "My own subject", "Re: [erased]"]
    assert "Hunter2" not in str([kept, carol.mail(box="all")])
    assert all("See this." in each.body.text and each.body.text.endswith("Noted.") for each in kept[:2])
