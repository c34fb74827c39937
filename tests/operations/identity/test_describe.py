from tests.support.cast import MAIL_SCOPES

LIMITS = {
    "max_json_bytes": 1 << 20,
    "max_body_bytes": 256 << 10,
    "max_subject_bytes": 1024,
    "max_blob_bytes": 256 << 20,
    "max_message_attachments": 16,
    "max_recipients": 64,
    "max_searched_file_bytes": 262144,
    "max_page_size": 100,
    "max_ack_items": 100,
    "max_wait_seconds": 50,
    "max_inline_memory_changes": 500,
    "max_manifest_memory_changes": 100_000,
    "max_collection_items": 100_000,
    "max_write_bytes_per_hour": 2 << 30,
    "max_sends_per_hour": 3600,
}


def test_describe_says_who_the_token_is(owner, alice):
    me = alice.describe()
    assert (me.api_version, me.space_id, me.handle, me.view_revision) == ("0.1", owner.space_id, "alice", 1)
    assert (me.actor_id, me.consumer_id, me.default_recipient_id) == (alice.actor_id, alice.consumer_id, owner.actor_id)
    assert me.scopes == sorted([*MAIL_SCOPES, "memory.read", "memory.write"])
    assert me.resource_grants == {
        "recipient_ids": ["*"],
        "memory_read_collection_ids": [],
        "memory_write_collection_ids": [],
        "blob_reference_ids": [],
    }


def test_describe_gives_the_limits_and_what_works(alice):
    me = alice.describe()
    assert me.limits == LIMITS
    working = "mailbox receipts blob_upload memory_snapshot memory_delta privacy_filtering webhook_events server_export"
    assert me.capabilities == dict.fromkeys(
        [*working.split(), "obligations", "search", "a2a", "groups", "claims", "reservations"], True
    ) | {"oauth": False}


def test_the_directory_holds_those_that_the_token_may_write_to(owner, alice, bob, outsider):
    reporter = owner.add("Night Watch", "report", description="Reads the logs")
    owner.disable(owner.add("retired"))
    me = alice.describe()
    assert {entry.handle: entry.can_read for entry in me.directory} == {
        "bob": True,
        "night-watch": False,
        "owner": True,
    }
    assert set(me.allowed_recipient_ids) == {bob.actor_id, reporter.actor_id, owner.actor_id}
    assert (me.directory[1].display_name, me.directory[1].description) == ("Night Watch", "Reads the logs")
    assert [(entry.handle, entry.kind) for entry in reporter.describe().directory] == [("owner", "user")]
    assert owner.token_for(alice, recipient_ids=[bob.actor_id]).describe().allowed_recipient_ids == [bob.actor_id]


def test_describe_lists_own_and_granted_collections(owner, alice, bob):
    bob.publish(0, {"a.md": "A"})
    reader = owner.token_for(alice, ["memory.read", "memory.write"], memory_read_collection_ids=[bob.collection_id])
    me = reader.describe()
    assert {
        each.source_actor_id: (each.current_revision, each.can_read, each.can_write) for each in me.memory_collections
    } == {
        alice.actor_id: (0, True, True),
        bob.actor_id: (1, True, False),
    }
    assert me.memory_collections_has_more is False
    assert owner.token_for(alice).describe().memory_collections == []


def test_describe_counts_unread_and_owed_mail(alice, bob):
    alice.send("bob")
    bob.open(alice.send("bob", kind="task"))
    alice.send("bob", kind="question")
    assert (bob.describe().unread_count, bob.describe().owed_count) == (2, 2)
    assert (alice.describe().unread_count, alice.describe().owed_count) == (0, 0)
