"""The owner creating and controlling Spaces, Actors, Consumers, Collections and tokens."""

import hashlib
import re
from dataclasses import replace

import pytest

from tests.support.cast import ALL_SCOPES, MAIL_SCOPES, Owner, every
from tests.support.data import Place
from tests.support.timing import at_once
from tests.support.wire import refused


@pytest.fixture
def transport():
    """The owner's API has no tools."""
    return "http"


def rotated(owner, agent, **fields):
    issued = owner.call("token.rotate", token_id=agent.token_id, **fields)
    return replace(agent, token_id=issued.token_id, token=issued.token)


def test_the_first_space_is_home_and_each_has_an_owner(owner):
    spaces = every(lambda **fields: owner.call("space.list", **fields), "spaces", limit=100)
    assert (spaces[0].display_name, spaces[-1]) == ("Home", owner.space)
    assert re.fullmatch(r"urn:uuid:[0-9a-f-]{36}", owner.space.source_uri)
    person = owner.call("actor.get", actor_id=owner.actor_id)
    assert (person.kind, person.handle) == ("user", "owner")
    assert [(each.consumer_id, each.view) for each in person.consumers] == [(owner.consumer_id, "inbox")]


def test_an_agent_can_be_made_step_by_step(owner, alice):
    actor = owner.call("actor.create", display_name="Nightly Build", kind="client")
    assert (actor.space_id, actor.handle, actor.kind, actor.disabled) == (
        owner.space_id,
        "nightly-build",
        "client",
        False,
    )
    consumer = owner.call("consumer.create", actor_id=actor.actor_id, view="inbox")
    assert (consumer.actor_id, consumer.view_revision, consumer.disabled) == (actor.actor_id, 1, False)
    collection = owner.call("collection.create", source_actor_id=actor.actor_id, scope="project", display_name="Notes")
    assert (collection.scope, collection.current_revision) == ("project", 0)
    issued = owner.call(
        "token.issue", actor_id=actor.actor_id, consumer_id=consumer.consumer_id, scopes=["message.send"]
    )
    replace(alice, token=issued.token).send()
    assert [row.producer_id for row in owner.inspect("inbox")] == [actor.actor_id]


@pytest.mark.parametrize(
    ("name", "handle"),
    [
        ("Code Reviewer", "code-reviewer"),
        ("稳稳", "稳稳"),
        ("Owner", "owner-2"),
        ("Waypost", "waypost-2"),
        ("🤖", "agent"),
    ],
)
def test_a_handle_is_derived_from_the_name(owner, name, handle):
    assert owner.call("actor.create", display_name=name, kind="agent").handle == handle


@pytest.mark.parametrize(
    "handle", ["ALICE", "ａｌｉｃｅ", "owner", "waypost", "@a", "a b", "*", "owner\u200b", "x" * 65]
)
def test_a_handle_is_plain_and_unique_ignoring_case(owner, alice, handle):
    with refused("INVALID_ARGUMENT", "handle"):
        owner.add("Other", handle=handle)
    assert [actor.handle for actor in owner.call("actor.list").items] == ["alice", "owner"]


@pytest.mark.parametrize(
    ("preset", "scopes", "recipient_ids"),
    [
        (None, ["message.send"], []),
        ("assistant", MAIL_SCOPES, []),
        ("teammate", [*MAIL_SCOPES, "memory.read", "memory.write"], ["*"]),
    ],
)
def test_each_preset_has_its_rights_and_memory_only_when_asked(owner, preset, scopes, recipient_ids):
    plain, with_memory = owner.add("plain", preset), owner.add("remembers", preset, memory=True)
    assert (plain.describe().scopes, plain.describe().resource_grants.recipient_ids) == (sorted(scopes), recipient_ids)
    assert with_memory.describe().scopes == sorted({*scopes, "memory.read", "memory.write", "blob.write"})
    assert plain.collection_id is None
    assert [row.collection_id for row in owner.inspect("collections")] == [with_memory.collection_id]


def test_a_token_is_shown_once_and_stored_nowhere(server, owner):
    made = at_once(*[lambda: owner.call("agent.create", display_name="alice", request_id="k")] * 4)
    [first] = [each for each in made if each.token_available]
    assert made.count(vars(first) | {"token": None, "token_available": False}) == 3
    assert re.fullmatch(r"wp_[0-9a-f]{64}", first.token)
    shown = repr([owner.inspect("tokens"), owner.inspect("audit"), owner.call("actor.get", actor_id=first.actor_id)])
    assert first.token[3:] not in shown + server.log
    assert hashlib.sha256(first.token.encode()).hexdigest() not in shown
    assert Place.of(server).holders_of(first.token[3:]) == []


def test_every_creation_can_be_retried(owner, alice):
    for operation, fields in {
        "space.create": {"display_name": owner.space_id},
        "actor.create": {"display_name": "A", "kind": "agent"},
        "consumer.create": {"actor_id": alice.actor_id, "view": "inbox"},
        "collection.create": {"source_actor_id": alice.actor_id, "scope": "s", "display_name": "C"},
    }.items():
        fields["request_id"] = owner.space_id
        assert owner.call(operation, **fields) == owner.call(operation, **fields)
    with refused("IDEMPOTENCY_CONFLICT"):
        owner.call("actor.create", display_name="B", kind="agent", request_id=owner.space_id)


def test_a_token_that_could_not_work_is_not_issued(owner, alice, bob):
    for code, issue in [
        ("NOT_FOUND", lambda: owner.token_for(replace(alice, consumer_id=bob.consumer_id))),
        ("INVALID_ARGUMENT", lambda: owner.token_for(alice, [])),
        ("INVALID_ARGUMENT", lambda: owner.token_for(alice, ["admin"])),
        ("INVALID_ARGUMENT", lambda: owner.token_for(alice, expires_at="2020-01-01T00:00:00Z")),
        ("INVALID_ARGUMENT", lambda: owner.token_for(alice, expires_at="2100-01-01T00:00:00")),
        ("INVALID_ARGUMENT", lambda: owner.token_for(alice, recipient_ids=[], default_recipient_id=bob.actor_id)),
    ]:
        with refused(code):
            issue()
    assert len(owner.inspect("tokens")) == 2


def test_the_system_actor_holds_no_token(owner):
    [system] = owner.call("actor.list", kind="system").items
    assert system.handle == "waypost"
    with refused("FORBIDDEN"):
        owner.call("consumer.create", actor_id=system.actor_id, view="inbox")
    with refused("INVALID_ARGUMENT", "kind"):
        owner.call("actor.create", display_name="Notices", kind="system")


def test_revoking_ends_one_token_by_either_route(owner, alice):
    second, third = owner.token_for(alice), owner.token_for(alice)
    assert owner.revoke(alice).revoked and owner.revoke(alice).revoked
    assert owner.request("DELETE", f"S/tokens/{second.token_id}").json()["data"]["revoked"]
    assert [each.request("GET", "/v0/describe").status_code for each in (alice, second, third)] == [401, 401, 200]


def test_rotating_keeps_the_rights_and_ends_the_old_token(owner, alice, bob):
    old = owner.token_for(alice, ["message.send"], recipient_ids=[bob.actor_id], default_recipient_id=bob.actor_id)
    before = old.describe()
    assert rotated(owner, old).describe() == before
    with refused("UNAUTHENTICATED"):
        old.describe()
    with refused("INVALID_ARGUMENT", "revoked"):
        rotated(owner, old)


def test_rotating_to_a_preset_gives_its_rights_and_no_others(owner, alice, bob):
    shared = [bob.collection_id]
    old = owner.token_for(alice, ALL_SCOPES, memory_read_collection_ids=shared, memory_write_collection_ids=shared)
    rights, fresh = rotated(owner, old, preset="report").describe(), owner.add("fresh", "report").describe()
    assert (rights.scopes, rights.resource_grants) == (["message.send"], fresh.resource_grants)
    assert (rights.allowed_recipient_ids, rights.memory_collections) == ([owner.actor_id], [])


def test_rotating_with_memory_keeps_the_collections_and_opens_no_other(owner, alice, bob):
    shared = [bob.collection_id]
    old = owner.token_for(alice, ["memory.read"], memory_read_collection_ids=shared, memory_write_collection_ids=shared)
    with refused("INVALID_ARGUMENT", "`preset`"):
        rotated(owner, old, memory=True)
    rights = rotated(owner, old, preset="report", memory=True).describe()
    assert rights.scopes == ["blob.write", "memory.read", "memory.write", "message.send"]
    assert {held.collection_id: (held.can_read, held.can_write) for held in rights.memory_collections} == {
        alice.collection_id: (True, True),
        bob.collection_id: (True, False),
    }


def test_the_owner_named_as_default_recipient_comes_before_the_primary_assistant(owner, alice, bob):
    owner.call("primary_assistant.set", expected_revision=0, actor_id=bob.actor_id)
    both = owner.token_for(alice, recipient_ids=[owner.actor_id, bob.actor_id], default_recipient_id=owner.actor_id)
    assert both.send().obligations[0].recipient_id == owner.actor_id
    with refused("FORBIDDEN"):
        owner.token_for(alice, recipient_ids=[bob.actor_id], default_recipient_id=owner.actor_id).send()
    assert bob.subjects() == []


def test_a_disabled_actor_keeps_its_history_and_can_be_enabled(owner, alice, bob):
    sent = alice.send("bob")
    assert owner.disable(alice) == {"actor_id": alice.actor_id, "disabled": True}
    assert bob.open(sent)["from"] == "alice"
    assert owner.call("actor.enable", actor_id=alice.actor_id).disabled is False
    assert alice.delivery(sent).state == "READ"
    with refused("FORBIDDEN", "owner"):
        owner.call("actor.disable", actor_id=owner.actor_id)


def test_the_primary_assistant_is_a_suggested_default_that_grants_nothing(owner, alice, bob):
    assert owner.call("primary_assistant.get") == {"space_id": owner.space_id, "revision": 0, "primary_assistant": None}
    chosen = owner.call("primary_assistant.set", expected_revision=0, actor_id=bob.actor_id)
    assert (chosen.revision, chosen.primary_assistant.actor_id) == (1, bob.actor_id)
    assert owner.token_for(alice, recipient_ids=[bob.actor_id]).describe().default_recipient_id == bob.actor_id
    assert alice.describe().default_recipient_id == owner.actor_id
    with refused("FORBIDDEN"):
        owner.add("reporter", "report").send(bob.actor_id)
    with refused("NOT_FOUND"):
        bob.get(alice.send())
    with refused("REVISION_CONFLICT"):
        owner.call("primary_assistant.set", expected_revision=0, actor_id=None)
    assert owner.call("primary_assistant.set", expected_revision=1, actor_id=None).primary_assistant is None


def test_every_change_goes_into_the_audit_log_without_its_secrets(start_server):
    # Its own, since what any test does to a whole server is in the audit log of each of its Spaces.
    owner = Owner(start_server())
    alice, bob = owner.add("alice"), owner.add("bob")
    owner.call("thread.add_member", thread_id=alice.send().thread_id, actor_id=bob.actor_id)
    owner.call("backlog.move", actor_id=bob.actor_id, to_actor_id=alice.actor_id)
    owner.revoke(rotated(owner, alice))
    owner.disable(bob)
    owner.set_privacy(("literal", "codename"))
    log = owner.inspect("audit")
    changes = "space.create agent.create agent.create thread.add_member backlog.move token.rotate token.revoke"
    assert [entry.operation for entry in reversed(log)] == [*changes.split(), "actor.disable", "privacy.set"]
    assert "codename" not in repr(log)
