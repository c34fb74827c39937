import pytest

from tests.support.timing import at_once, parked
from tests.support.wire import refused


@pytest.mark.parametrize("listing", ["mail", "feed"])
def test_a_wait_ends_with_the_next_mail_and_signs_nothing(alice, bob, listing):
    with parked(getattr(bob, listing)) as answer:
        sent = alice.send("bob")
        assert [item.thread_id for item in answer().items] == [sent.thread_id]
    assert alice.delivery(sent).state == "DELIVERY_PENDING"


def test_a_wait_that_runs_out_is_an_empty_page(bob):
    assert bob.mail(wait_seconds=0.05) == bob.mail()
    assert bob.feed(wait_seconds=0.05) == bob.feed()


def test_a_longer_wait_than_the_limit_is_no_error(alice, bob):
    alice.send("bob")
    assert bob.subjects(wait_seconds=86400) == ["Plan"]


def test_a_wait_ends_only_for_mail_that_fits_its_filters(alice, bob):
    question = bob.send("alice", kind="question")
    with parked(bob.mail, thread_id=question.thread_id) as in_thread, parked(bob.mail, query="设备") as by_word:
        alice.send("bob", subject="Unrelated")
        alice.send("owner", subject="设备")
        alice.reply(question)
        alice.send("bob", subject="设备清单")
        assert [item.subject for item in in_thread().items + by_word().items] == ["Re: Plan", "设备清单"]


def test_a_wait_on_the_feed_ends_for_a_receipt_or_a_revision(owner, alice, bob):
    sent = alice.send("bob")
    with parked(alice.feed) as answer:
        bob.open(sent)
        assert answer().items[0].item_type == "receipt"
    reader = owner.token_for(bob, ["message.read", "memory.read"], memory_read_collection_ids=[alice.collection_id])
    with parked(reader.feed, cursor=reader.feed().next_cursor) as answer:
        alice.publish(0, {"a.md": "A"})
        assert answer().items[0].item_type == "memory_revision"


def test_an_observer_waits_for_the_whole_space(owner, alice, bob):
    with parked(owner.observer().feed) as answer:
        alice.send("bob")
        assert answer().items[0].data.subject == "Plan"


def test_a_send_at_the_instant_that_a_wait_begins_is_not_missed(alice, bob):
    for _ in range(15):
        page, sent = at_once(lambda: bob.mail(wait_seconds=50), lambda: alice.send("bob"))
        assert [item.message_id for item in page.items] == [sent.message_id]
        bob.open(sent)


@pytest.mark.parametrize("ending", ["revoke", "disable"])
@pytest.mark.parametrize("listing", ["mail", "feed"])
def test_a_parked_wait_gets_nothing_once_its_authority_ends(owner, bob, listing, ending):
    with parked(getattr(bob, listing)) as answer:
        getattr(owner, ending)(bob)
        with refused("UNAUTHENTICATED"):
            answer()
