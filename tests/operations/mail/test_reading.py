"""message.get, which signs nothing, and message.open, which does."""

from tests.support.wire import refused


def test_a_message_is_for_its_sender_its_recipients_and_observers(owner, alice, bob):
    sent = alice.send("bob")
    assert alice.get(sent) == bob.get(sent) == owner.observer().get(sent)
    for act in (owner.add("carol").get, owner.add("dave").open):
        with refused("NOT_FOUND"):
            act(sent)


def test_a_message_never_differs_between_calls(alice, bob):
    sent = alice.send("bob", kind="task")
    before = bob.get(sent)
    bob.complete(sent, result={"filename": "a.txt", "text": "A"})
    assert bob.get(sent) == before


def test_opening_signs_read_and_shows_sender_files_and_obligation(alice, bob):
    sent = alice.send(
        "bob", kind="task", attachments=[{"filename": "a.csv", "text": "1,2", "content_type": "text/csv"}]
    )
    opened = bob.open(sent)
    assert vars(bob.get(sent)).items() <= vars(opened).items()
    assert (opened["from"], opened.next_offset) == ("alice", None)
    assert [(file.filename, file.content_type, file.size_bytes) for file in opened.attachments] == [
        ("a.csv", "text/csv", 3)
    ]
    assert opened.obligation == alice.delivery(sent)
    assert (opened.obligation.state, opened.obligation.status) == ("READ", "open")


def test_opening_again_signs_nothing_more(alice, bob):
    sent = alice.send("bob")
    assert bob.open(sent) == bob.open(sent)
    assert [item.data.stage for item in alice.feed().items] == ["read"]


def test_a_sender_opens_its_own_message_without_signing(owner, alice, bob):
    assert alice.open(alice.send("bob")).obligation is None
    assert owner.inspect("receipts") == []


def test_a_long_body_comes_in_parts_and_the_last_one_signs(alice, bob):
    text = "".join(f"第{n}行😀\n" for n in range(2500))
    sent, parts, offset = alice.send("bob", text=text), [], 0
    while offset is not None:
        assert alice.delivery(sent).state == "DELIVERY_PENDING"
        opened = bob.open(sent, offset=offset)
        parts.append(opened.body.text)
        offset = opened.next_offset
    assert ("".join(parts), len(parts[0]), alice.delivery(sent).state) == (text, 8000, "READ")


def test_a_program_gets_no_parts_unasked(alice, bob):
    opened = bob.open(alice.send("bob", text="x" * 8001))
    assert (len(opened.body.text), opened.next_offset) == (8001, None)
    assert bob.open(alice.send("bob", text="x" * 8000), offset=0).next_offset is None
