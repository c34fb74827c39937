from datetime import datetime, timedelta

from tests.support.cast import Owner
from tests.support.timing import clock_ahead
from tests.support.wire import refused


def test_an_unread_message_gives_its_sender_one_notice_that_quotes_nothing(owner, alice, bob):
    sent = alice.send("bob", subject="Confidential", text="Confidential", due_in_seconds=1)
    [item] = alice.mail(wait_seconds=50).items
    notice = alice.open(item)
    assert (notice["from"], notice.kind, notice.thread_id) == ("waypost", "info", sent.thread_id)
    assert (notice.metadata.notice, notice.metadata.recipient, notice.metadata.state) == (
        "overdue",
        "bob",
        "DELIVERY_PENDING",
    )
    assert "@bob" in notice.body.text and "DELIVERY_PENDING" in notice.body.text
    assert "Confidential" not in repr(notice)
    delivery = alice.delivery(sent)
    assert datetime.fromisoformat(delivery.due_at) - datetime.fromisoformat(sent.committed_at) == timedelta(seconds=1)
    assert (delivery.status, bob.mail().owed_count, len(alice.obligations().items)) == ("overdue", 1, 1)
    assert bob.open(sent).obligation.status == "closed"
    with refused("NOT_FOUND", "notices"):
        alice.reply(notice)


def test_the_owner_is_told_for_an_asker_that_cannot_read_even_under_a_blocking_rule(owner, alice, bob):
    owner.set_privacy(("regex", "(?i)overdue|deadline"), mode="block")
    owner.token_for(owner.add("reporter", "report"), ["message.send"]).send("bob", kind="task", due_in_seconds=1)
    [notice] = owner.in_person().mail(wait_seconds=50).items
    assert notice.subject == "Overdue: no result from @bob"


def test_each_open_deadline_gives_exactly_one_notice_across_restarts(start_server):
    owner = Owner(server := start_server())
    alice, bob, carol = map(owner.add, ("alice", "bob", "carol"))
    both = alice.send("bob", "carol", due_in_seconds=600)
    bob.ack(both, "received")
    carol.open(both)
    alice.revise(alice.send("carol", kind="task", due_in_seconds=600), "cancel")
    alice.send("carol", kind="question", due_in_seconds=1800)

    told = []
    for seconds in (900, 2000):
        server.restart(**clock_ahead(seconds))
        told += [alice.open(item).metadata for item in alice.mail(wait_seconds=50).items]
    assert [(each.recipient, each.state) for each in told] == [
        ("bob", "DELIVERED_CONFIRMED"),
        ("carol", "DELIVERY_PENDING"),
    ]
    assert len(alice.subjects(box="inbox")) == 2
