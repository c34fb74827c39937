"""Every operation of the table, tried with the wrong token."""

from datetime import datetime, timedelta, timezone

import pytest

from tests.support.cast import ALL_SCOPES, Owner
from tests.support.probes import AGENT_OPERATIONS, OWNER_OPERATIONS, probes, refusal_of, things_of
from tests.support.timing import at_once, clock_ahead
from tests.support.wire import OPERATIONS, bearer, http, refused

SCOPES = {
    "message.send": "message.send",
    "message.get": "message.read | space.observe",
    "message.open": "message.read receipt.write",
    "mail.list": "message.read",
    "inbox.read": "message.read",
    "receipt.ack": "receipt.write",
    "obligation.list": "message.send | message.read",
    "obligation.complete": "message.send receipt.write",
    "obligation.revise": "message.send",
    "wake.start": "receipt.write",
    "wake.finish": "receipt.write",
    "blob.prepare": "blob.write",
    "blob.put": "blob.write",
    "blob.commit": "blob.write",
    "memory.publish": "memory.write",
    "memory.read": "memory.read",
    "memory.compare": "memory.read",
    "memory.export": "memory.read",
    "subscription.upsert": "event.subscribe",
    "subscription.list": "event.subscribe",
    "subscription.stop": "event.subscribe",
}


@pytest.fixture
def things(alice, bob):
    return things_of(alice, bob)


def test_every_operation_of_an_agent_is_probed(things):
    assert {name for name, _ in probes(things)} == AGENT_OPERATIONS


def test_each_operation_needs_each_of_its_scopes(owner, bob, things):
    for name, fields in dict(probes(things)).items():
        choices = [choice.split() for choice in SCOPES.get(name, "").split("|")]
        withheld = [[scope] for scope in choices[0]] if len(choices) == 1 else [[scope for [scope] in choices]]
        for scopes in withheld:
            lacking = owner.token_for(bob, [scope for scope in ALL_SCOPES if scope not in scopes])
            refusal = refusal_of(lacking, name, fields)
            assert (name, refusal["code"], scopes[0] in refusal["message"]) == (name, "FORBIDDEN", True)


def test_a_token_names_only_its_own_consumer(owner, alice, bob, things):
    able = owner.token_for(bob, ALL_SCOPES)
    for name, fields in probes(things):
        if name != "blob.put":
            assert (name, refusal_of(able, name, fields | {"consumer_id": alice.consumer_id})["code"]) == (
                name,
                "NOT_FOUND",
            )
    assert bob.mail(consumer_id=bob.consumer_id) == bob.mail()


@pytest.mark.parametrize("ending", ["revoke", "disable"])
def test_an_ended_authority_gets_nothing_not_even_old_results(owner, bob, things, ending):
    able = owner.token_for(bob, ALL_SCOPES)
    able.send(request_id="k")
    getattr(owner, ending)(able)
    with refused("UNAUTHENTICATED"):
        able.send(request_id="k")
    for name, fields in [*probes(things), ("message.send", {"malformed": True})]:
        assert (name, refusal_of(able, name, fields)["code"]) == (name, "UNAUTHENTICATED")


def test_a_token_ends_at_its_expiry(start_server):
    owner = Owner(server := start_server())
    alice = owner.add("alice")
    brief = owner.token_for(
        alice, expires_at=(datetime.now(timezone(timedelta(hours=8))) + timedelta(hours=1)).isoformat()
    )
    owner.revoke(alice)
    assert "@alice" not in brief.send("alice").honest_note
    server.restart(**clock_ahead(3600))
    with refused("UNAUTHENTICATED"):
        brief.mail()
    assert [token.token_id for token in owner.inspect("tokens", state="expired")] == [brief.token_id]
    assert "@alice" in owner.in_person().send("alice").honest_note


def test_no_write_commits_after_the_revocation_that_it_races(owner, alice):
    file = {"filename": "a.txt", "text": "A"}
    outcomes = at_once(lambda: owner.revoke(alice), *[lambda: alice.send(attachments=[file])] * 8)[1:]
    [token] = owner.inspect("tokens", state="revoked")
    stored = owner.inspect("messages")
    assert [getattr(each, "code", None) for each in outcomes].count("UNAUTHENTICATED") == 8 - len(stored)
    assert all(message.committed_at <= token.revoked_at for message in stored)


def test_a_stranger_in_the_space_learns_nothing_from_real_ids(owner, things):
    stranger = owner.token_for(owner.add("stranger"), [scope for scope in ALL_SCOPES if scope != "space.observe"])
    unknown = dict.fromkeys(things, "unknown") | {name: things[name] for name in ("url", "actor_id", "collection_id")}
    for (name, real), (_, made_up) in zip(probes(things), probes(unknown), strict=True):
        if real != made_up:
            assert refusal_of(stranger, name, real) == refusal_of(stranger, name, made_up)


@pytest.mark.parametrize("transport", ["http"])
def test_an_agents_token_and_the_admin_secret_each_open_only_their_own_side(server, owner, alice):
    token = owner.token_for(alice, ALL_SCOPES).token
    for name in AGENT_OPERATIONS | OWNER_OPERATIONS:
        for route in OPERATIONS[name].routes:
            method, path = route.replace("{space_id}", owner.space_id).replace("{", "").replace("}", "").split()
            for headers in (bearer(token if name in OWNER_OPERATIONS else server.secret), {}):
                assert (route, http.request(method, server.url + path, headers=headers).status_code) == (route, 401)


@pytest.mark.parametrize("transport", ["http"])
def test_the_owner_finds_nothing_of_one_space_through_another(owner, bob, outsider, things):
    elsewhere = outsider.owner
    ids = things | {"token_id": bob.token_id, "submission_id": owner.inspect("submissions")[0].submission_id}
    ids["group_id"] = owner.call("group.create", handle="backend").group_id
    ids["invitation_id"] = owner.call("agent.invite", display_name="far").invitation_id
    ids["link_id"] = owner.call("link.invite", name="peer").link_id
    for name in OWNER_OPERATIONS:
        for route in OPERATIONS[name].routes:
            if route.count("{") > 1 and not any(f"{{{name}}}" in route for name in ("channel_id", "subscription_id")):
                method, path = route.format(**ids, space_id=elsewhere.space_id).split()
                bodies = {
                    "thread.add_member": {"actor_id": outsider.actor_id},
                    "person.set_role": {"role": "owner"},
                    "backlog.move": {"to_actor_id": outsider.actor_id},
                    "collection.share": {"actor_ids": [outsider.actor_id]},
                    "collection.unshare": {"actor_ids": [outsider.actor_id]},
                    "collection.compare": {"from_revision": 0, "to_revision": 1},
                    "collection.remove": {"confirm_name": "bob"},
                }
                assert (route, elsewhere.request(method, path, json=bodies.get(name)).status_code) == (route, 404)
    for name, fields in [
        ("consumer.create", {"actor_id": bob.actor_id, "view": "inbox"}),
        ("collection.create", {"source_actor_id": bob.actor_id, "scope": "s", "display_name": "S"}),
        ("primary_assistant.set", {"expected_revision": 0, "actor_id": bob.actor_id}),
        ("backlog.move", {"actor_id": outsider.actor_id, "to_actor_id": bob.actor_id}),
        ("token.issue", {"actor_id": outsider.actor_id, "consumer_id": bob.consumer_id, "scopes": ["message.read"]}),
    ]:
        with refused("NOT_FOUND"):
            elsewhere.call(name, **fields)
    for grant, an_id in [
        ("recipient_ids", bob.actor_id),
        ("memory_read_collection_ids", bob.collection_id),
        ("memory_write_collection_ids", bob.collection_id),
        ("blob_reference_ids", things["blob_id"]),
    ]:
        with refused("NOT_FOUND"):
            elsewhere.token_for(outsider, **{grant: [an_id]})
