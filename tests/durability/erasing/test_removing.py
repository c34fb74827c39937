import signal

import httpx
import pytest

from tests.support.cast import Owner, every, large
from tests.support.data import Place
from tests.support.markers import marker, traces_of
from tests.support.people import Person
from tests.support.process import wait_until
from tests.support.search import until_indexed
from tests.support.wire import refused
from waypost.core.removing import belonging
from waypost.store.tables import metadata


def start_again(server, crash_at=""):
    assert server.process.wait(60) == -signal.SIGKILL
    server.start(CRASH_AT=crash_at)


def row_counts(server):
    place = Place.of(server)
    counts = {name: place.sql(f"SELECT count(*) FROM {name}")[0][0] for name in metadata.tables}
    files = [path for path in (server.folder.path / "blobs").rglob("blb_*") if path.is_file()]
    return counts | {"stored files": len(files)}


def lived_in(server, secret):
    owner = Owner(server, name="Old")
    alice, bob = owner.add("alice", memory=True, description=secret), owner.add("bob")
    Person(owner, "dana")
    files = [{"filename": secret, "text": secret}, {"filename": "large.txt", "text": large(secret)}]
    first = alice.task("team", subject=secret, text=secret, attachments=files)
    alice.task("bob", after=[first.message_id], due_in_seconds=3600)
    bob.claim()
    bob.progress(first, note=secret)
    bob.reserve(f"{secret}/", note=secret)
    bob.call("wake.start", adapter=secret, message_ids=[first.message_id])
    for number in range(12):
        bob.ack(alice.send("bob", "owner", text=f"{secret} {number}"), "read")
    alice.publish(0, {f"{secret}.md": secret})
    alice.prepare(b"Never sent")
    bob.upload(large(secret[::-1].encode()))
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["team"])
    owner.call("agent.invite", actor_id=bob.actor_id)
    owner.call("channel.add", url=f"json://127.0.0.1:1/{secret}", batch="never")
    owner.set_privacy("email")
    alice.send("bob", text="ann@example.com")
    until_indexed(server)
    return owner, alice


def test_every_table_says_which_space_its_rows_are_in():
    assert {"messages", "search_entries", "webhook_events", "spaces"} < set(belonging.of_space())
    assert {"revisions", "collection_shares", "collections"} < set(belonging.of_collection())


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_removed_space_leaves_no_row_file_or_word(start_server):
    server, secret = start_server(), marker()
    bystander = Owner(server).add("alice", memory=True)
    bystander.send(text="Stays", attachments=[{"filename": "kept.txt", "text": large("Stays")}])
    until_indexed(server)
    before = row_counts(server)
    owner, alice = lived_in(server, secret)
    with refused("INVALID_ARGUMENT", "Nothing was removed"):
        owner.call("space.remove", confirm_name="Test")

    assert owner.call("space.remove", confirm_name="old").is_finished

    wait_until(lambda: row_counts(server) == before | {"audit_log": before["audit_log"] + 1})
    assert traces_of(secret, server) == []
    with refused("UNAUTHENTICATED"):
        alice.describe()
    with refused("NOT_FOUND"):
        owner.call("overview")
    assert (bystander.subjects(query="stays"), Owner(server, name="Old").add("alice").subjects(box="all")) == (
        ["Plan"],
        [],
    )
    Place.of(server).succeeds("check")
    assert "Traceback" not in server.log


@pytest.mark.slow
@pytest.mark.parametrize("step", ["a Space's mail", "a Space's other rows"])
def test_a_spaces_removal_goes_on_after_a_kill(start_server, crashing, step):
    server, secret = start_server(program=crashing, CRASH_AT=step), marker()
    before = row_counts(server)
    owner, alice = lived_in(server, secret)
    with pytest.raises(httpx.TransportError):
        owner.call("space.remove", confirm_name="Old")
    assert Place.of(server).sql("SELECT count(*) FROM removals") == [(1,)]

    start_again(server)

    with refused("UNAUTHENTICATED"):
        alice.describe()
    assert [space.display_name for space in owner.call("space.list").spaces] == ["Home"]
    wait_until(lambda: row_counts(server) == before | {"audit_log": before["audit_log"] + 1})
    assert traces_of(secret, server) == []
    Place.of(server).succeeds("check")


@pytest.mark.slow
def test_the_only_space_stays(start_server):
    owner = Owner(start_server())
    owner.call("space.remove", confirm_name="Test")
    [home] = owner.call("space.list").spaces
    with refused("INVALID_ARGUMENT", "only Space"):
        owner.call("space.remove", space_id=home.space_id, confirm_name="Home")


def fetch_all_that_the_feed_names(reader):
    items = [item for item in every(reader.feed) if item.item_type == "memory_revision"]
    for item in items:
        page = reader.memory(collection_id=item.resource_id, revision=int(item.resource_version))
        for blob_id in filter(None, [page.manifest_blob_id, *(each.blob_id for each in page.items)]):
            reader.download(blob_id)
    return [(item.resource_id, int(item.resource_version)) for item in items]


def with_history(owner, alice, secret):
    shared = alice.upload(b"Also attached").blob_id
    sent = alice.send("bob", attachment_ids=[shared])
    manifest = alice.upload(f'{{"items": [{{"path": "first.md", "text": "{secret}"}}]}}'.encode(), filename=secret)
    alice.publish(0, manifest_blob_id=manifest.blob_id)
    alice.publish(1, {"large.md": large(secret)})
    alice.publish(2, items=[{"path": "shared.txt", "blob_id": shared}])
    for revision in range(3, 45):
        alice.publish(revision, {f"{secret}.md": f"{secret} {revision}"})
    owner.call("collection.share", collection_id=alice.collection_id, actor_ids=["bob"])
    return sent, shared


@pytest.mark.both_engines
def test_a_removed_collection_leaves_the_feed_and_the_disk(server, owner, alice, bob):
    secret = marker()
    _, shared = with_history(owner, alice, secret)
    bob.publish(0, {"own.md": "Stays"})
    cursor = bob.feed(limit=3).next_cursor
    granted = owner.token_for(bob, ["memory.read"], memory_read_collection_ids=[alice.collection_id])
    with refused("INVALID_ARGUMENT", "Nothing was removed"):
        owner.call("collection.remove", collection_id=alice.collection_id, confirm_name="bob")

    assert owner.call("collection.remove", collection_id="alice", confirm_name="alice").is_finished

    assert traces_of(secret, server) == []
    for name in belonging.of_collection():
        assert Place.of(server).sql(f"SELECT 1 FROM {name} WHERE collection_id = '{alice.collection_id}'") == []
    assert fetch_all_that_the_feed_names(bob) == [(bob.collection_id, 1)]
    assert [item.resource_id for item in bob.feed(cursor=cursor).items] == [bob.collection_id]
    assert (bob.download(shared), bob.notes()) == (b"Also attached", {"own.md": "Stays"})
    with refused("NOT_FOUND"):
        alice.publish(45, {"more.md": "Late"})
    owner.call("token.rotate", token_id=granted.token_id)
    assert owner.inspect("tokens") and owner.inspect("audit")[1].details.display_name == "alice"
    Place.of(server).succeeds("check")


@pytest.mark.slow
@pytest.mark.parametrize("step", ["a Collection's revisions", "a Collection's notes"])
def test_halfway_through_a_collections_removal_the_feed_is_whole(start_server, crashing, step):
    server, secret = start_server(program=crashing, CRASH_AT=step), marker()
    owner = Owner(server)
    alice, bob = owner.add("alice", memory=True), owner.add("bob")
    with_history(owner, alice, secret)
    with pytest.raises(httpx.TransportError):
        owner.call("collection.remove", collection_id="alice", confirm_name="alice")
    Place.of(server).succeeds("check")

    start_again(server, "never, with no removal going on")
    left = list(range(21, 46)) if step == "a Collection's revisions" else []
    assert fetch_all_that_the_feed_names(bob) == [(alice.collection_id, number) for number in left]
    assert owner.inspect("blobs")

    server.restart(CRASH_AT="")
    wait_until(
        lambda: not Place.of(server).sql("SELECT 1 FROM removals UNION SELECT 1 FROM facts WHERE name LIKE 'erasure%'")
    )
    assert (fetch_all_that_the_feed_names(bob), traces_of(secret, server)) == ([], [])
    Place.of(server).succeeds("check")


@pytest.mark.slow
def test_many_ids_are_all_erased_after_a_kill(start_server, crashing):
    server, secret = start_server(program=crashing, CRASH_AT="between an erasure's steps"), marker()
    owner = Owner(server)
    alice = owner.add("alice")
    ids = [alice.send(text=secret).message_id for _ in range(7)]
    with pytest.raises(httpx.TransportError):
        owner.call("erase", ids=ids, reason="A leak")
    assert traces_of(secret, server)

    start_again(server)
    wait_until(
        lambda: not Place.of(server).sql("SELECT 1 FROM facts WHERE name LIKE 'erasure%' OR name LIKE 'to_erase%'")
    )
    assert traces_of(secret, server) == []
