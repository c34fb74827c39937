"""What the owner can look at. Every filter, and every pair of filters, is held to a sieve of the unfiltered list."""

import itertools
from types import SimpleNamespace

import pytest

from tests.support.cast import Owner, every
from tests.support.process import ServerProcess
from tests.support.wire import refused

FILE = {"filename": "a.txt", "text": "A"}


@pytest.fixture(scope="module")
def server(new_store, tmp_path_factory):
    """Its own, since what any test does to a whole server is in the audit log of each of its Spaces."""
    with ServerProcess(tmp_path_factory.mktemp("data"), **new_store()) as own:
        yield own


@pytest.fixture(scope="module")
def world(server):
    """A Space with some of everything, which no test changes."""
    owner = Owner(server)
    alice, bob = (owner.add(name, memory=True) for name in ("alice", "bob"))
    person, retired = owner.in_person(), owner.token_for(alice)
    task = alice.send("bob", "owner", subject="Count 设备", kind="task", metadata={"run": 1}, attachments=[FILE])
    bob.ack(task, "received", path="fallback", checkpoint_cursor=bob.feed().next_cursor)
    for outcome in ("ran", "failed", None):
        wake = bob.call("wake.start", adapter="command", message_ids=[task.message_id])
        outcome and bob.call("wake.finish", wake_id=wake.wake_id, outcome=outcome)
    bob.complete(task, result=FILE)
    person.open(retired.send("owner", subject="Report", metadata={"run": 1, "ok": True}, request_id="report"))
    question = bob.send("owner", subject="Count again?", kind="question", metadata={"run": "1"})
    person.ack(question, "received")
    alice.revise(alice.send("bob", subject="Dropped", kind="question"), "cancel")
    alice.open(person.send("alice", subject="Note", metadata={"inner": {"run": 1}}))
    alice.publish(0, {"a.md": "A"}), alice.publish(1, {"b.md": "B"}), bob.publish(0, {"a.md": "A"})
    with refused("REVISION_CONFLICT"):
        bob.publish(0, {"a.md": "Stale"})
    owner.revoke(retired)
    return SimpleNamespace(owner=owner, alice=alice, bob=bob, task=task, retired=retired)


def filters_of(world, kind):
    """For each filter of the kind: the values to try, and whether a row passes one."""
    actors = [world.alice.actor_id, world.bob.actor_id, world.owner.actor_id]

    def equal(field, values):
        return values, lambda row, value: row[field] == value

    either_side = actors, lambda row, value: value in (row.producer_id, *row.recipient_ids)
    actor, thread = equal("actor_id", actors), equal("thread_id", [world.task.thread_id])
    token = equal("token_id", [world.retired.token_id, world.bob.token_id])
    mail = {
        "actor_id": either_side,
        "producer_id": equal("producer_id", actors),
        "recipient_id": (actors, lambda row, value: value in row.recipient_ids),
        "thread_id": thread,
        "type": equal("kind", ["question", "info"]),
        "query": (["count", "设备"], lambda row, value: value in row.subject.lower()),
        "metadata": (
            [{"run": 1}, {"run": 1, "ok": True}],
            lambda row, value: value.items() <= vars(row.metadata).items(),
        ),
    }

    def is_marked(row, mark):
        [own] = [each for each in row.deliveries if each.recipient_id == world.owner.actor_id]
        return {"needs_you": own.status == "open", "new": row.is_new, "unread": own.state.startswith("DELIVER")}[mark]

    return {
        "inbox": {name: mail[name] for name in mail if name != "recipient_id"}
        | {"actor_id": equal("producer_id", actors[:1]), "state": (["needs_you", "new", "unread"], is_marked)},
        "messages": mail,
        "feed": {
            "actor_id": either_side,
            "producer_id": mail["producer_id"],
            "thread_id": thread,
            "type": equal("item_type", ["message", "receipt", "memory_revision"]),
        },
        "receipts": {
            "actor_id": actor,
            "thread_id": (thread[0], lambda row, _: row.message_id == world.task.message_id),
            "state": equal("stage", ["received", "read", "processed"]),
        },
        "obligations": {
            "actor_id": (actors, lambda row, value: value in (row.asker_id, row.recipient_id)),
            "producer_id": equal("asker_id", actors),
            "recipient_id": equal("recipient_id", actors),
            "thread_id": thread,
            "type": equal("expect", ["nothing", "result"]),
            "state": (
                ["open", "closed", "cancelled", "overdue", "DELIVERY_PENDING", "READ"],
                lambda row, value: value in (row.status, row.state),
            ),
        },
        "wakes": {
            "actor_id": actor,
            "state": (["ran", "failed", "unfinished"], lambda row, value: (row.outcome or "unfinished") == value),
        },
        "submissions": {
            "actor_id": actor,
            "token_id": token,
            "type": equal("operation", ["message.send", "memory.publish"]),
            "state": (
                ["committed", "failed", "pending", "REVISION_CONFLICT"],
                lambda row, value: value in (row.submission_state, row.error_code),
            ),
        },
        "collections": {"actor_id": equal("source_actor_id", actors)},
        "blobs": {"actor_id": actor},
        "tokens": {"actor_id": actor, "token_id": token, "state": equal("status", ["active", "revoked", "expired"])},
        "audit": {"actor_id": actor, "token_id": token, "type": equal("operation", ["agent.create", "token.revoke"])},
    }[kind]


ROWS = {
    "inbox": (3, "committed_at"),
    "messages": (7, "committed_at"),
    "feed": (15, "committed_at"),
    "receipts": (4, "updated_at"),
    "obligations": (8, "committed_at"),
    "wakes": (3, "started_at"),
    "submissions": (18, "created_at"),
    "collections": (2, "created_at"),
    "blobs": (5, "created_at"),
    "tokens": (4, "created_at"),
    "audit": (6, "created_at"),
}


@pytest.mark.parametrize("kind", ROWS)
def test_each_kind_lists_all_of_its_rows_newest_first_in_pages_of_any_size(world, kind):
    rows, (count, moment) = world.owner.inspect(kind), ROWS[kind]
    assert len(rows) == count
    assert [row[moment] for row in rows] == sorted((row[moment] for row in rows), reverse=True)
    assert world.owner.inspect(kind, limit=1) == rows


@pytest.mark.parametrize("kind", ROWS)
def test_each_filter_and_each_pair_keeps_exactly_the_rows_that_pass(world, kind):
    rows, filters = world.owner.inspect(kind), filters_of(world, kind)
    for names in [*itertools.combinations(filters, 1), *itertools.combinations(filters, 2)]:
        for values in itertools.product(*(filters[name][0] for name in names)):
            given = dict(zip(names, values, strict=True))
            passing = [row for row in rows if all(filters[name][1](row, value) for name, value in given.items())]
            assert (given, world.owner.inspect(kind, limit=3, **given)) == (given, passing)


@pytest.mark.parametrize("kind", ROWS)
def test_no_filter_reaches_into_another_space(server, world, kind):
    elsewhere = Owner(server)
    for name, (values, _) in filters_of(world, kind).items():
        assert (name, elsewhere.inspect(kind, **{name: values[0]})) == (name, [])


def test_threads_are_listed_by_their_latest_message(world):
    threads = world.owner.inspect("threads", limit=2)
    assert [(row.subject, row.message_count) for row in threads] == [
        ("Note", 1),
        ("Dropped", 2),
        ("Count again?", 1),
        ("Report", 1),
        ("Count 设备", 2),
    ]
    assert [row.subject for row in world.owner.inspect("threads", state="between_agents")] == ["Dropped", "Count 设备"]


def test_a_filter_that_does_not_apply_is_refused(world):
    for kind, fields in [("wakes", {"query": "a"}), ("messages", {"type": "urgent"}), ("tokens", {"state": "open"})]:
        with refused("INVALID_ARGUMENT", next(iter(fields))):
            world.owner.inspect(kind, **fields)


def test_a_cursor_is_bound_to_its_space_kind_and_filters(server, world):
    cursor = world.owner.call("inspect", kind="messages", limit=1).next_cursor
    for owner, fields in [(Owner(server), {}), (world.owner, {"kind": "inbox"}), (world.owner, {"query": "count"})]:
        with refused("CURSOR_SCOPE_CHANGED"):
            owner.call("inspect", **{"kind": "messages", "cursor": cursor} | fields)


def test_a_message_comes_with_attachments_and_each_consumers_receipts(world):
    detail = world.owner.call("message.inspect", message_id=world.task.message_id)
    assert [(each.to, each.state, each.path) for each in detail.obligations] == [
        ("bob", "CONSUMED", "fallback"),
        ("owner", "DELIVERY_PENDING", None),
    ]
    [receipt] = detail.receipts
    assert (receipt.consumer_id, receipt.stage, receipt.read_at) == (world.bob.consumer_id, "processed", None)
    assert [wake.outcome for wake in detail.wakes] == [None, "failed", "ran"]
    assert world.owner.request("GET", f"S/blobs/{detail.attachments[0].blob_id}/content").content == b"A"


def test_a_submission_names_its_token_and_holds_its_result(world):
    [row] = world.owner.inspect("submissions", token_id=world.retired.token_id)
    detail = world.owner.call("submission.inspect", submission_id=row.submission_id)
    assert (detail.request_id, detail.result.message_id) == ("report", row.resource_id)


def test_the_overview_counts_what_is_there(world):
    figures = world.owner.call("overview")
    assert (figures.agent_count, figures.consumer_count, figures.collection_count, figures.blob_bytes) == (2, 3, 2, 5)
    assert (figures.message_count, sum(day.count for day in figures.mail_per_day), figures.open_count) == (7, 7, 2)
    assert figures.failed_by_error == {"REVISION_CONFLICT": 1}
    states = {state: count for state, count in vars(figures.delivery_states).items() if count}
    assert states == {"DELIVERY_PENDING": 4, "DELIVERED_CONFIRMED": 1, "READ": 2, "CONSUMED": 1}


def test_the_list_of_consumers_names_each_by_its_place_and_its_tokens_labels(owner, alice):
    second = owner.call("consumer.create", actor_id=alice.actor_id, view="inbox").consumer_id
    owner.call("token.issue", actor_id=alice.actor_id, consumer_id=second, scopes=["message.read"], label="laptop")
    page = owner.call("consumer.list", actor_id=alice.actor_id)
    names = [page.readers[consumer.consumer_id] for consumer in page.items]
    assert [(name.number, name.labels) for name in names] == [(1, []), (2, ["laptop"])]


def test_actors_and_consumers_show_their_progress(world):
    actors = every(lambda **fields: world.owner.call("actor.list", **fields), limit=1)
    counts = [(actor.handle, actor.unread_count, actor.open_count) for actor in actors]
    assert counts == [("alice", 1, 0), ("bob", 2, 0), ("owner", 2, 2)]
    assert [actor.handle for actor in world.owner.call("actor.list", query="@BO").items] == ["bob"]
    [consumer] = world.owner.call("consumer.list", actor_id=world.bob.actor_id).items
    assert (consumer.checkpoint_seq, consumer.last_receipt_at) == ("1", actors[1].last_receipt_at)
    assert [token.token_id for token in world.owner.call("actor.get", actor_id="alice").tokens] == [
        world.alice.token_id
    ]


def test_the_owner_reads_and_compares_memory_as_its_agent_does(world):
    collection, span = {"collection_id": world.alice.collection_id}, {"from_revision": 1, "to_revision": 2}
    revisions = world.owner.call("collection.revisions", **collection).items
    assert [(each.revision, each.active_items) for each in revisions] == [(2, 2), (1, 1)]
    assert world.owner.call("collection.read", **collection, include_text=True) == world.alice.memory(include_text=True)
    assert world.owner.call("collection.compare", **collection, **span) == world.alice.call(
        "memory.compare", **collection, **span
    )


def test_no_look_signs_a_receipt_or_moves_a_checkpoint(world):
    def claims():
        return world.owner.inspect("receipts"), world.owner.call("consumer.list"), world.owner.inspect("obligations")

    before = claims()
    for kind in ROWS:
        world.owner.inspect(kind)
    for row in world.owner.inspect("messages"):
        world.owner.call("message.inspect", message_id=row.message_id)
    world.owner.call("overview")
    assert claims() == before
