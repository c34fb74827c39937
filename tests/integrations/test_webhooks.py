"""Webhooks, judged by the `standardwebhooks` and `cloudevents` libraries."""

import base64
import ssl
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import trustme
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from standardwebhooks import Webhook, WebhookVerificationError

from tests.integrations.receiver import DROP, HANG
from tests.support.cast import MAIL_SCOPES, Owner
from tests.support.process import wait_until
from tests.support.wire import refused
from waypost.core.integrations.webhooks import tries
from waypost.store import clock
from waypost.store.tables.webhooks import Subscription

SECRET, OTHER_SECRET = ("whsec_" + base64.b64encode(byte * 32).decode() for byte in (b"a", b"b"))
MESSAGE, RECEIPT = "waypost.message.committed.v1", "waypost.receipt.updated.v1"
REVISION = "waypost.memory.revision.published.v1"
SCOPES = [*MAIL_SCOPES, "memory.read", "memory.write", "event.subscribe"]


@pytest.fixture
def bob(owner, bob):
    return owner.token_for(bob, SCOPES)


def cast_on(server):
    owner = Owner(server)
    return owner.add("alice"), owner.token_for(owner.add("bob"), SCOPES)


def subscribe(agent, receiver, *types, secret=SECRET, url=None, **fields):
    delivery = {"mode": "webhook", "url": url or receiver.url, "secret": secret}
    return agent.call("subscription.upsert", event_types=list(types or [MESSAGE]), delivery=delivery, **fields)


def listed(agent):
    [subscription] = agent.call("subscription.list").items
    return subscription


def last_try(agent, **wanted):
    def matching():
        return next((each for each in listed(agent).last_tries if wanted.items() <= vars(each).items()), None)

    return wait_until(matching)


def ids_at(receiver):
    return [request.json["id"] for request in receiver.received]


def test_outside_libraries_accept_every_kind_of_event_and_it_holds_no_content(owner, alice, bob, receiver):
    subscribe(bob, receiver, MESSAGE, RECEIPT, REVISION)
    alice.send("bob", subject="Secret subject", text="Secret body")
    alice.open(bob.send("alice"))
    bob.publish(0, {"secret.md": "Secret note"})

    items = bob.feed().items
    for request, item, event_type in zip(receiver.wait_for(3), items, [MESSAGE, RECEIPT, REVISION], strict=True):
        Webhook(SECRET).verify(request.body, request.headers)
        event = from_http_event(HTTPMessage(request.headers, request.body))
        assert (event.get_id(), event.get_type(), event.get_source()) == (
            item.item_id,
            event_type,
            owner.space.source_uri,
        )
        assert event.get_data()["visible_seq"] == item.visible_seq
        assert request.headers["webhook-id"] == item.item_id
        assert b"secret" not in request.body.lower()
    [verification] = receiver.verifications
    Webhook(SECRET).verify(verification.body, verification.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(OTHER_SECRET).verify(verification.body, verification.headers)


def test_no_answer_signs_a_receipt(alice, bob, receiver):
    subscribe(bob, receiver)
    sent = alice.send("bob")
    last_try(bob, state="accepted")
    assert (alice.delivery(sent).state, alice.delivery(sent).receipts) == ("DELIVERY_PENDING", [])


def test_only_what_the_subscriber_may_see_and_asked_for_is_sent(owner, alice, bob, receiver):
    carol, dave = owner.add("carol"), owner.add("dave")
    narrow = owner.consumer_for(bob, SCOPES, filter={"producer_ids": [alice.actor_id, carol.actor_id]})
    alice.send("bob", subject="Before it began")
    subscribe(narrow, receiver, filter={"producer_ids": [alice.actor_id, dave.actor_id]})
    subscribe(narrow, receiver, filter={"producer_ids": [dave.actor_id]})
    for sender, to in ((carol, "bob"), (dave, "bob"), (alice, "carol")):
        sender.send(to)
    alice.open(bob.send("alice"))
    wanted = alice.send("bob")
    receiver.wait_for(1)
    assert ids_at(receiver) == [wanted.message_id]


def test_a_burst_larger_than_the_queue_arrives_whole_and_in_order(alice, bob, receiver):
    receiver.answers = [HANG]
    subscribe(bob, receiver)
    sent = [alice.send("bob").message_id for _ in range(120)]
    receiver.released.set()
    wait_until(lambda: set(ids_at(receiver)) == set(sent))
    assert [each for each in ids_at(receiver) if each != sent[0]] == sent[1:]


def test_it_starts_only_once_the_target_repeats_the_challenge(bob, receiver):
    for echo in (lambda _: {"challenge": "another"}, lambda challenge: [challenge]):
        receiver.echo = echo
        with refused("INVALID_ARGUMENT", "did not pass"):
            subscribe(bob, receiver, request_id="same")
    assert bob.call("subscription.list").items == []


def test_the_same_settings_renew_it_and_a_new_secret_is_verified_first(alice, bob, receiver):
    first = subscribe(bob, receiver, MESSAGE, RECEIPT, ttl_seconds=60)
    again = subscribe(bob.over("mcp"), receiver, RECEIPT, MESSAGE)
    assert again.subscription_id == first.subscription_id
    assert first.refresh_before < first.expires_at < again.refresh_before < again.expires_at
    assert len(receiver.verifications) == 1

    subscribe(bob, receiver, MESSAGE, RECEIPT, secret=OTHER_SECRET)
    alice.send("bob")
    for request in (receiver.verifications[1], *receiver.wait_for(1)):
        Webhook(OTHER_SECRET).verify(request.body, request.headers)


@pytest.mark.parametrize(
    ("fields", "saying"),
    [
        ({"secret": "hunter2"}, "whsec_"),
        ({"secret": "whsec_c2hvcnQ="}, "24 to 64"),
        ({"url": "not an address"}, "delivery.url"),
        ({"ttl_seconds": 8 * 86400}, "ttl_seconds"),
    ],
)
def test_bad_settings_are_refused_by_name(bob, receiver, fields, saying):
    with refused("INVALID_ARGUMENT", saying):
        subscribe(bob, receiver, **fields)
    assert receiver.verifications == []


def test_it_takes_the_scope_to_subscribe_and_the_scope_to_read(owner, alice, receiver):
    for token in (alice, owner.token_for(alice, ["event.subscribe"])):
        with refused("FORBIDDEN"):
            subscribe(token, receiver)
    assert receiver.verifications == []


def test_a_failing_receiver_is_tried_again_with_the_same_id_across_a_crash(own_server, receiver):
    alice, bob = cast_on(own_server)
    receiver.answers = [500, (429, {"retry-after": "6"})]
    subscribe(bob, receiver)
    sent = alice.send("bob")
    last_try(bob, http_status=429)
    own_server.kill()
    own_server.start()

    assert last_try(bob, state="accepted").tries == 3
    first, second, third = receiver.received
    assert first.body == second.body == third.body
    assert {each.headers["webhook-id"] for each in receiver.received} == {sent.message_id}
    assert second.at - first.at >= 1 and third.at - second.at >= 6


def test_an_event_gets_five_tries_at_the_stated_times(own_server, receiver):
    alice, bob = cast_on(own_server)
    receiver.usual = HANG
    subscription_id = subscribe(bob, receiver).subscription_id
    alice.send("bob")
    receiver.wait_for(1)

    def fail_every_try(tx):
        times, outcomes = [], iter([(500, None), (408, None), (None, "timeout"), (429, None), (503, None)])
        while due_at := tries.next_due_at(tx, subscription_id):
            tx.now = due_at
            if made := tries.begin(tx, subscription_id):
                assert tries.begin(tx, subscription_id) is None, "a second server claimed the same try"
                times.append(clock.seconds_of(tx.now))
                tries.end(tx, made, *next(outcomes), 0)
        return times

    gaps = [later - earlier for earlier, later in pairwise(own_server.while_stopped(fail_every_try))]
    assert all(stated - 0.01 <= gap <= stated * 1.21 for gap, stated in zip(gaps, [1, 5, 30, 300], strict=True))
    assert last_try(bob, state="failed").tries == 5


def test_a_failed_webhook_loses_no_mail(alice, bob, receiver):
    receiver.answers, receiver.usual = [400], DROP
    subscribe(bob, receiver)
    for subject in ("Refused", "Dropped"):
        alice.send("bob", subject=subject)
    assert last_try(bob, http_status=400).state == "failed"
    assert last_try(bob, fault="unreachable").state == "pending"
    assert bob.subjects() == ["Refused", "Dropped"]
    assert len(bob.feed().items) == 2


def test_slow_receivers_hold_up_nothing_else(alice, bob, start_receiver):
    slow, slow_to_verify, quick = start_receiver(), start_receiver(), start_receiver()
    slow.usual, slow_to_verify.hangs_on_verification = HANG, True
    subscribe(bob, slow)
    subscribe(bob, quick)
    with ThreadPoolExecutor(12) as pool:
        waiting = [pool.submit(subscribe, bob, None, url=f"{slow_to_verify.url}/{number}") for number in range(12)]
        wait_until(lambda: len(slow_to_verify.verifications) == 12)
        for _ in range(3):
            alice.send("bob", attachments=[{"filename": "a.txt", "text": "Files need a thread."}])
        quick.wait_for(3)
        assert len(slow.wait_for(1)) == 1 and not any(each.done() for each in waiting)
        slow_to_verify.released.set()


def test_a_redirect_is_not_followed(alice, bob, receiver, start_receiver):
    elsewhere = start_receiver()
    receiver.usual = (307, {"location": elsewhere.url})
    subscribe(bob, receiver)
    alice.send("bob")
    assert last_try(bob, http_status=307).state == "failed"
    assert elsewhere.received == []


@pytest.mark.both_engines
def test_410_stops_it_and_subscribing_again_starts_from_the_present(alice, bob, receiver):
    receiver.answers = [410]
    subscribe(bob, receiver)
    first = alice.send("bob")
    wait_until(lambda: (listed(bob).state, listed(bob).reason) == ("stopped", "gone"))
    alice.send("bob")
    subscribe(bob, receiver)
    last = alice.send("bob")
    receiver.wait_for(2)
    assert ids_at(receiver) == [first.message_id, last.message_id]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_pauses_it_and_renewing_sends_what_waited(alice, bob, receiver, status):
    receiver.answers = [status]
    subscribe(bob, receiver)
    first = alice.send("bob")
    wait_until(lambda: (listed(bob).state, listed(bob).reason) == ("paused", "refused"))
    second = alice.send("bob")
    subscribe(bob, receiver)
    receiver.wait_for(3)
    assert ids_at(receiver) == [first.message_id, first.message_id, second.message_id]


def test_a_revoked_token_gets_no_further_try_until_another_renews_it(owner, alice, bob, receiver):
    receiver.answers = [HANG]
    subscribe(bob, receiver)
    sent = [alice.send("bob").message_id for _ in range(2)]
    receiver.wait_for(1)
    owner.revoke(bob)
    receiver.released.set()
    wait_until(lambda: owner.call("subscription.inspect", actor_id=bob.actor_id).items[0].reason == "token_ended")
    assert ids_at(receiver) == sent[:1]

    subscribe(owner.token_for(bob, SCOPES), receiver)
    wait_until(lambda: set(ids_at(receiver)) == set(sent))


def test_only_its_own_consumer_sees_or_stops_it(owner, alice, bob, outsider, receiver):
    subscription_id = subscribe(bob, receiver).subscription_id
    strangers = [owner.token_for(alice, SCOPES), owner.consumer_for(bob, SCOPES)]
    for stranger in (*strangers, outsider.owner.token_for(outsider, SCOPES)):
        assert stranger.call("subscription.list").items == []
        with refused("NOT_FOUND"):
            stranger.call("subscription.stop", subscription_id=subscription_id)
    assert SECRET not in repr([listed(bob), owner.inspect("submissions"), owner.inspect("audit")])
    bob.over("mcp").call("subscription.stop", subscription_id=subscription_id)
    assert listed(bob.over("mcp")).state == "stopped"


def test_a_stopped_or_expired_one_is_sent_nothing(own_server, start_receiver):
    alice, bob = cast_on(own_server)
    stopped, expired, live = start_receiver(), start_receiver(), start_receiver()
    bob.call("subscription.stop", subscription_id=subscribe(bob, stopped).subscription_id)
    key = {"subscription_id": subscribe(bob, expired).subscription_id}
    subscribe(bob, live)
    own_server.while_stopped(lambda tx: tx.update(Subscription, key, expires_at=tx.now))
    for count in (1, 2):
        alice.send("bob")
        live.wait_for(count)
    assert stopped.received == expired.received == []
    assert [each.state for each in bob.call("subscription.list").items] == ["active", "expired", "stopped"]


def test_by_default_loopback_is_refused_uncontacted_and_once_listed_its_certificate_is_checked(
    start_server, start_receiver, tmp_path
):
    def tls_under(authority):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        return context

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    plain, trusted, untrusted = map(start_receiver, (None, tls_under(authority), tls_under(trustme.CA())))
    server = start_server(SSL_CERT_FILE=tmp_path / "ca.pem")
    _, bob = cast_on(server)
    for receiver in (plain, trusted):
        with refused("INVALID_ARGUMENT", "WAYPOST_WEBHOOK_ALLOW_HOSTS"):
            subscribe(bob, receiver)
        assert receiver.verifications == []

    server.restart(webhook_allow_hosts="127.0.0.1")
    subscribe(bob, trusted)
    with refused("INVALID_ARGUMENT", "certificate"):
        subscribe(bob, untrusted)


def test_a_shared_collections_events_come_until_it_is_taken_back_and_then_are_not_tried_again(
    owner, alice, bob, receiver
):
    share = {"collection_id": "alice", "actor_ids": ["bob"]}
    owner.call("collection.share", **share)
    subscribe(bob, receiver, REVISION, filter={"collection_ids": ["alice"]})
    receiver.usual = 503
    alice.publish(0, {"a.md": "A"})
    last_try(bob, state="pending", http_status=503)
    owner.call("collection.unshare", **share)
    wait_until(lambda: listed(bob).last_tries == [])


def test_pruning_keeps_what_a_webhook_has_yet_to_be_given(owner, alice, bob, receiver):
    carol = owner.add("carol")
    subscribe(bob, receiver)
    carol.open(alice.send("carol", subject="of no use to it"))
    receiver.answers = [401]
    bob.open(alice.send("bob", subject="pending"))
    wait_until(lambda: listed(bob).state == "paused")
    bob.open(alice.send("bob", subject="not yet queued"))

    held = owner.call("prune", older_than_seconds=0)

    assert (held.held_by.reason, held.kept_messages) == ("webhook", 2)
    subscribe(bob, receiver)
    wait_until(lambda: len(receiver.received) == 3)
    wait_until(lambda: owner.call("prune", older_than_seconds=0).kept_messages == 0)
