import pytest

from tests.support.wire import refused


def test_listing_mail_signs_no_receipt(alice, bob):
    sent = alice.send("bob", subject="Plan", text="Ready?")
    assert bob.subjects() == ["Plan"]
    assert alice.delivery(sent).state == "DELIVERY_PENDING"


def test_an_item_says_who_wrote_and_what_is_owed(alice, bob):
    file = {"filename": "a", "text": "A"}
    sent = alice.send("bob", "owner", kind="task", text="One\n\n two " * 99, due_in_seconds=600, attachments=[file])
    page = bob.mail()
    [item] = page.items
    assert (item.message_id, item.thread_id, item.committed_at) == (sent.message_id, sent.thread_id, sent.committed_at)
    assert (item["from"], item.to, item.kind, item.attachment_count) == ("alice", ["bob", "owner"], "task", 1)
    assert item.preview == ("One two " * 20)
    assert (item.obligation_id, item.state) == (sent.obligations[0].obligation_id, "DELIVERY_PENDING")
    assert (item.expect, item.due_at) == ("result", bob.delivery(sent).due_at)
    assert (page.unread_count, page.owed_count, page.has_more, page.next_cursor) == (1, 1, False, None)


def test_erased_files_are_not_counted_as_attached(owner, alice, bob):
    def counts():
        return [bob.mail().items[0].attachment_count, owner.inspect("messages")[0].attachment_count]

    files = [alice.upload(content).blob_id for content in (b"one", b"two", b"three")]
    sent = alice.send("bob", attachment_ids=files)
    assert counts() == [3, 3]
    owner.call("erase", blob_id=files[0], reason="A mistake")
    assert counts() == [2, 2]
    owner.call("erase", message_id=sent.message_id, reason="A mistake")
    assert counts() == [0, 0]


@pytest.mark.parametrize("limit", [1, 50])
def test_each_box_has_its_mail_in_its_order(alice, bob, limit):
    first = alice.send("bob", subject="1")
    bob.open(alice.send("bob", subject="2"))
    bob.send("alice", subject="3", thread_id=first.thread_id)
    alice.send("bob", subject="4")
    bob.send("owner", subject="5")
    alice.send("owner", subject="6")
    boxes = {box: "".join(bob.subjects(box=box, limit=limit)) for box in (None, "unread", "inbox", "sent", "all")}
    assert boxes == {None: "14", "unread": "14", "inbox": "421", "sent": "53", "all": "54321"}
    assert bob.subjects(box="all", thread_id=first.thread_id, limit=limit) == ["1", "3"]
    assert bob.subjects(box="all", after_message_id=first.message_id, limit=limit) == ["5", "4", "3", "2"]
    assert bob.subjects(after_message_id=first.message_id, limit=limit) == ["4"]


def test_mail_can_be_narrowed_to_one_sender(owner, alice, bob):
    alice.send("bob", subject="From alice")
    owner.in_person().send("bob", subject="From the owner")
    alice.send("owner", subject="Not for bob")
    for box in ("unread", "inbox", "all"):
        for address in ("alice", "@Alice", alice.actor_id):
            assert bob.subjects(box=box, **{"from": address}) == ["From alice"]
    assert bob.subjects(**{"from": "nobody"}) == bob.subjects(box="sent", **{"from": "alice"}) == []


def test_a_thread_shows_only_what_the_caller_may_read(owner, alice, bob):
    sent = alice.send("bob")
    assert owner.add("carol").subjects(box="all", thread_id=sent.thread_id) == []


def test_mail_is_unread_until_any_of_the_actors_consumers_reads_it(owner, alice, bob):
    sent, laptop = alice.send("bob", kind="task"), owner.consumer_for(bob)
    laptop.ack(sent, "received")
    assert bob.subjects() == ["Plan"]
    laptop.ack(sent, "read")
    page = bob.mail()
    assert (page.items, page.unread_count, page.owed_count) == ([], 0, 1)


def test_sent_mail_shows_no_single_state_for_several_recipients(alice, bob):
    bob.open(alice.send("bob"))
    bob.open(alice.send("bob", "owner"))
    to_both, to_bob = alice.mail(box="sent").items
    assert (to_bob.state, "state" in to_both) == ("READ", False)


def test_reading_mail_between_pages_skips_none(alice, bob):
    for number in range(5):
        alice.send("bob", subject=str(number))
    first = bob.mail(limit=2)
    for item in first.items:
        bob.open(item)
    assert bob.subjects(cursor=first.next_cursor) == ["2", "3", "4"]


def test_a_page_is_50_over_http_and_20_over_mcp(alice, bob, transport):
    for _ in range(51):
        alice.over("http").send("bob", kind="task")
    for fetch in (bob.mail, bob.feed, bob.obligations):
        assert len(fetch().items) == len(fetch(limit=None).items) == {"http": 50, "mcp": 20}[transport]
        assert len(fetch(limit=100).items) == 51


@pytest.mark.parametrize("limit", [0, -1, 101])
def test_a_limit_outside_1_to_100_is_refused(alice, limit):
    # Over MCP, 0 is a filler.
    alice = alice if limit else alice.over("http")
    for fetch in (alice.mail, alice.feed, alice.obligations, alice.memory):
        with refused("RESOURCE_LIMIT", "limit"):
            fetch(limit=limit)
