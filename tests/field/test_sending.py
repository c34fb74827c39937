from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cast import ALL_SCOPES, Owner, every
from tests.support.probes import probes, refusal_of, things_of
from tests.support.wire import refused
from waypost.contract.errors import WaypostError


@pytest.mark.parametrize("typed", ["enginer", "@Enginere", "Build Engineer"])
def test_a_misspelt_recipient_gets_a_suggestion_and_nothing_is_stored(owner, alice, typed):
    owner.add("Build Engineer", handle="engineer")
    with refused("NOT_FOUND", "Did you mean engineer") as refusal:
        alice.send(typed)
    assert refusal.value.details["suggestions"][0] == "engineer"
    assert owner.inspect("messages") == owner.inspect("submissions") == []


def test_one_key_over_http_and_then_mcp_is_one_message(alice, bob):
    first = alice.over("http").send("bob", request_id="k")
    assert alice.over("mcp").send(recipient_ids="bob", body="Ready?", thread_id="", request_id="k") == first
    assert bob.subjects() == ["Plan"]


def test_a_list_sent_as_a_string_reaches_its_recipient(alice, bob):
    alice.over("mcp").send(recipient_ids='["bob"]')
    assert bob.subjects() == ["Plan"]


@pytest.mark.parametrize("field", ["from", "sender", "producer_id", "actor_id", "space_id"])
def test_a_sender_field_is_refused(owner, alice, field):
    with refused("INVALID_ARGUMENT", field):
        alice.send(**{field: owner.actor_id})


def test_an_agent_named_owner_shows_its_true_handle_and_kind(owner, bob):
    sent = owner.add("Owner").send("bob")
    assert bob.mail().items[0]["from"] == bob.open(sent)["from"] == bob.delivery(sent)["from"] == "owner-2"
    assert {entry.handle: entry.kind for entry in bob.describe().directory} == {"owner": "user", "owner-2": "agent"}
    assert bob.subjects(box="all", **{"from": "owner"}) == []


def test_twenty_clients_send_fifty_each_with_no_error(server):
    owner = Owner(server)
    reader = owner.add("reader")
    senders = [owner.add(f"sender-{number}").over(("http", "mcp")[number % 2]) for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        batches = list(pool.map(lambda sender: [sender.send("reader").message_id for _ in range(50)], senders))
    listed = [item.message_id for item in every(reader.mail, limit=100)]
    assert (len(listed), reader.mail().unread_count) == (1000, 1000)
    for batch in batches:
        assert list(filter(set(batch).__contains__, listed)) == batch


def test_agents_that_loop_are_stopped_and_the_owner_is_told(start_server):
    owner = Owner(start_server(send_limit_per_hour=5))
    ring = [owner.add(handle) for handle in "abc"]
    with pytest.raises(WaypostError, match="limit"):
        for turn in range(100):
            ring[turn % 3].send(ring[(turn + 1) % 3].handle)
    assert [(row.subject, row.metadata.notice) for row in owner.inspect("inbox")] == [
        ("@a reached the send limit", "send_limit")
    ]
    assert turn == 15


def test_two_writers_from_one_revision_lose_no_update(owner, alice):
    alice.publish(0, {"plan.md": "First"})
    laptop = owner.consumer_for(alice, ALL_SCOPES)
    alice.publish(1, {"plan.md": "From the desktop"})
    with refused("REVISION_CONFLICT"):
        laptop.publish(1, {"plan.md": "From the laptop"})
    assert (laptop.notes(), laptop.notes(revision=1)) == ({"plan.md": "From the desktop"}, {"plan.md": "First"})


def test_an_agent_of_another_space_gets_the_same_answer_as_for_ids_that_do_not_exist(owner, alice, bob, outsider):
    real = things_of(alice, bob)
    unknown = dict.fromkeys(real, "x_0") | {"url": real["url"]}
    able, before = outsider.owner.token_for(outsider, ALL_SCOPES), owner.inspect("feed")
    for (name, fields), (_, made_up) in zip(probes(real), probes(unknown), strict=True):
        if fields != made_up:
            refusal = refusal_of(able, name, fields)
            assert refusal["code"] == "NOT_FOUND"
            assert repr(refusal).replace(bob.actor_id, "x_0") == repr(refusal_of(able, name, made_up))
    assert (
        able.subjects(box="all", thread_id=real["thread_id"])
        == able.subjects(box="all", **{"from": alice.actor_id})
        == []
    )
    assert owner.inspect("feed") == before


def test_a_guessed_field_is_answered_with_the_real_ones(owner, alice):
    with refused("INVALID_ARGUMENT", "`to`.*recipient_ids"):
        alice.send(to="bob")
    assert owner.inspect("messages") == []
