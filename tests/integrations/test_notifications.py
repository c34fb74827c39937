"""The owner's notifications, through Apprise to a receiver on loopback."""

import email

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.integrations.receiver import HANG
from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.storage_servers import free_ports
from tests.support.wire import refused
from waypost.store import clock
from waypost.store.tables.notifications import Channel

PASSWORD = "hunter2hunter2"


def add_channel(owner, receiver, **options):
    return owner.call("channel.add", url=f"json://me:{PASSWORD}@127.0.0.1:{receiver.port}/notify", **options)


def told(receiver, count):
    return [(request.json["title"], request.json["message"]) for request in receiver.wait_for(count)]


def settled(owner, failures=0):
    return wait_until(lambda: all(each.last_try_at and each.failures == failures for each in channels(owner)))


def channels(owner):
    return owner.call("channel.list").channels


def test_a_question_reaches_the_owner_once_without_its_body_even_across_a_restart(own_server, receiver):
    owner = Owner(own_server)
    alice = owner.add("alice")
    alice.send(kind="question", subject="Asked before there was an address")
    add_channel(owner, receiver)
    alice.send(subject="A report, which can wait")
    asked = alice.send(kind="question", subject="Secret subject", text="Secret body")
    link = f"{owner.url}/messages/{asked.message_id}?space={owner.space_id}"
    assert told(receiver, 1) == [("Waypost: Question from @alice", f"Question from @alice\n{link}")]
    assert b"Secret" not in receiver.received[0].body
    assert alice.delivery(asked).state == "DELIVERY_PENDING"

    settled(owner)
    own_server.restart()
    alice.send(kind="task")
    assert [title for title, _ in told(receiver, 2)] == ["Waypost: Question from @alice", "Waypost: Task from @alice"]


def test_the_subject_comes_only_on_request_filtered_and_on_one_line(owner, alice, receiver):
    channel = add_channel(owner, receiver)
    owner.call("channel.change", channel_id=channel.channel_id, include_subject=True, language="zh")
    owner.set_privacy("email")
    alice.send(kind="question", subject="发给 ada@example.com\n吗？", text="Secret body")
    [(title, message)] = told(receiver, 1)
    assert (title, message.splitlines()[0]) == ("Waypost: @alice 向你提问", "@alice 向你提问: 发给 [REDACTED] 吗？")
    assert "Secret" not in message


def test_an_overdue_notice_goes_out_at_once_and_an_agent_cannot_pose_as_one(owner, alice, bob, receiver):
    add_channel(owner, receiver)
    alice.send(metadata={"notice": "overdue"})
    alice.send("bob", kind="question")
    owner.in_person().send("bob", kind="task", due_in_seconds=1)
    assert [title for title, _ in told(receiver, 1)] == ["Waypost: Overdue notice from @waypost"]


def test_a_choice_of_any_kind_is_told_as_a_question(owner, alice, receiver):
    add_channel(owner, receiver)
    alice.send(kind="info", expect="choice", body={"text": "Which?", "options": ["This", "That"]})
    assert [title for title, _ in told(receiver, 1)] == ["Waypost: Question from @alice"]


def test_other_mail_goes_out_in_one_batch_when_its_time_comes(own_server, start_receiver):
    owner = Owner(own_server)
    alice, bob = owner.add("alice"), owner.add("bob")
    receivers = {batch: start_receiver() for batch in ("hourly", "daily", "never")}
    for batch, receiver in receivers.items():
        add_channel(owner, receiver, batch=batch)
    *_, seen = [sender.send(subject="Secret") for sender in (alice, alice, bob, bob)]
    owner.call("inbox.mark_seen", message_ids=[seen.message_id])

    own_server.while_stopped(lambda tx: tx.update(Channel, {}, last_batch_at=clock.later(tx.now, -3601)))
    batch = ("Waypost: 3 new messages", f"@alice (2)\n@bob (1)\n{owner.url}/?space={owner.space_id}")
    assert told(receivers["hourly"], 1) == [batch]
    alice.send(kind="task")
    assert told(receivers["hourly"], 2)[1][0] == told(receivers["daily"], 1)[0][0] == told(receivers["never"], 1)[0][0]


def test_a_failed_notification_loses_no_mail(owner, alice, start_receiver):
    failing, slow, working = start_receiver(), start_receiver(), start_receiver()
    failing.usual, slow.answers = 500, [HANG]
    failing_id = add_channel(owner, failing).channel_id
    for receiver in (slow, working):
        add_channel(owner, receiver)
    alice.send(kind="question", subject="Ship it?")
    working.wait_for(1)
    slow.released.set()
    wait_until(lambda: failing_id in [each.channel_id for each in channels(owner) if each.failures])
    failing.usual = 200
    assert owner.in_person().subjects() == ["Ship it?"]

    first, second, *_ = told(failing, 2)
    settled(owner)
    assert first == second and len(working.received) == 1


def test_the_test_button_reports_what_the_service_answered(owner, receiver):
    channel_id = add_channel(owner, receiver).channel_id
    receiver.answers = [500, 401, 404, 400]
    tried = [owner.call("channel.test", channel_id=channel_id) for _ in range(5)]
    assert [each.fault for each in tried] == ["broken", "sign_in", "not_found", "refused", None]
    assert [each.accepted for each in tried] == [False] * 4 + [True]
    assert told(receiver, 5)[4][0] == "Waypost: Test notification"


def test_addresses_of_one_service_are_told_apart(owner, start_receiver):
    added = [add_channel(owner, start_receiver(), **given) for given in ({}, {}, {"label": "我的手机"})]
    owner.call("channel.change", channel_id=added[0].channel_id, label="Desk")
    assert [each.label for each in channels(owner)] == ["Desk", "JSON 2", "我的手机"]


class MailServer:
    def __init__(self):
        self.password, self.received = "another", []

    def check(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password.decode() == self.password, handled=False)

    async def handle_DATA(self, _server, _session, envelope):
        self.received.append(email.message_from_bytes(envelope.content)["Subject"])
        return "250 OK"


@pytest.mark.slow
def test_a_mail_server_that_is_down_then_refuses_then_works_says_why_and_gets_what_was_held(own_server):
    owner, mail, [port] = Owner(own_server), MailServer(), free_ports(1)
    url = f"mailto://me:{PASSWORD}@127.0.0.1:{port}?from=me@example.com&to=me@example.com&mode=insecure"
    channel_id = owner.call("channel.add", url=url).channel_id
    owner.add("alice").send(kind="question")
    assert wait_until(lambda: channels(owner)[0].fault) == "unreachable"
    own_server.while_stopped(lambda tx: tx.update(Channel, {}, failures=4, held_until=clock.later(tx.now, 1800)))

    smtp = Controller(mail, hostname="127.0.0.1", port=port, authenticator=mail.check, auth_require_tls=False)
    smtp.start()
    try:
        assert owner.call("channel.test", channel_id=channel_id).fault == "sign_in"
        mail.password = PASSWORD
        assert owner.call("channel.test", channel_id=channel_id).accepted
        wait_until(lambda: len(mail.received) == 2)
    finally:
        smtp.stop()
    assert mail.received == ["Waypost: Test notification", "Waypost: Question from @alice"]
    assert PASSWORD not in own_server.log


def test_an_address_is_never_shown_again_and_removing_it_ends_it(server, owner, alice, outsider, start_receiver):
    removed, kept = start_receiver(), start_receiver()
    channel = add_channel(owner, removed, request_id="once")
    assert add_channel(owner, removed, request_id="once") == channel
    assert PASSWORD not in repr([channel, channels(owner), owner.inspect("audit")]) + server.log
    with refused("NOT_FOUND"):
        outsider.owner.call("channel.remove", channel_id=channel.channel_id)

    add_channel(owner, kept)
    owner.call("channel.remove", channel_id=channel.channel_id)
    alice.send(kind="question")
    kept.wait_for(1)
    assert removed.received == []


def test_an_address_that_is_unusable_or_doubled_is_refused(owner, receiver):
    with refused("INVALID_ARGUMENT", "Apprise"):
        owner.call("channel.add", url="my phone")
    add_channel(owner, receiver)
    with refused("INVALID_ARGUMENT", "already"):
        add_channel(owner, receiver)
    assert len(channels(owner)) == 1
