"""Finding notes by their words and by the start of their paths."""

import unicodedata

import pytest

from tests.support.cast import every
from tests.support.search import until_indexed
from tests.support.wire import encode, refused
from waypost.contract import limits

ENGLISH = "Standup {}. We talked over the billing service, its database and the next release. " * 6
CHINESE = "第{}次例会。我们讨论了计费服务、数据库和下一个版本的发布计划，暂时没有结论。" * 12


@pytest.fixture
def transport():
    return "http"


def paths(agent, query, **fields):
    return [hit.path for hit in every(lambda **given: agent.call("memory.search", **given), query=query, **fields)]


@pytest.mark.parametrize(
    ("routine", "decision", "query", "broad"),
    [
        (ENGLISH, "We decided to keep invoices in PostgreSQL, for its transactions.", "decide invoice", "database"),
        (CHINESE, "我们决定把发票存入 PostgreSQL，因为需要事务。", "决定 发票", "数据库"),
    ],
    ids=["English", "Chinese"],
)
def test_one_decision_among_200_notes_takes_one_call_and_2_kb(alice, routine, decision, query, broad):
    notes = {f"meetings/2026-{number:03}.md": routine.replace("{}", str(number)) for number in range(200)}
    notes["meetings/2026-077.md"] += decision + notes["meetings/2026-078.md"]
    alice.publish(0, notes)
    model = alice.over("model")

    answer = model.call("memory.read", query=query)
    [hit] = answer.items
    assert (hit.path, hit.collection_id) == ("meetings/2026-077.md", alice.collection_id)
    assert decision in hit.passage
    assert len(encode(answer)) < 2000
    # Also when every note matches.
    first = model.call("memory.read", query=broad, include_text=True)
    assert first.has_more
    assert len(encode(first)) < 2100
    assert len(every(lambda **fields: model.call("memory.read", **fields), query=broad, limit=100)) == 200


def test_a_search_looks_in_all_that_the_caller_may_read_and_no_further(server, owner, alice, bob, outsider):
    for agent in (alice, bob, outsider):
        agent.publish(0, {f"{agent.handle}.md": "The needle."})
    share = {"collection_id": alice.collection_id, "actor_ids": [bob.actor_id]}
    for _ in ("before it is indexed", "and after"):
        assert paths(bob, "needle") == ["bob.md"]
        with refused("FORBIDDEN"):
            paths(bob, "needle", collection_id=alice.collection_id)
        owner.call("collection.share", **share)
        assert paths(bob, "needle", limit=1) == ["bob.md", "alice.md"]
        assert paths(bob, "needle", collection_id=alice.collection_id) == ["alice.md"]
        assert [hit.path for hit in bob.over("mcp").call("memory.read", query="needle").items] == ["bob.md", "alice.md"]
        assert [hit.path for hit in owner.call("collection.search", query="needle").items] == ["bob.md", "alice.md"]
        owner.call("collection.unshare", **share)
        until_indexed(server)


def test_a_search_of_mail_brings_the_first_notes_along(owner, alice, bob):
    alice.publish(0, {f"{number}.md": f"Needle {number}" for number in range(4)})
    page = alice.mail(query="needle")
    assert ([hit.passage for hit in page.notes], page.has_more_notes) == (["Needle 3", "Needle 2", "Needle 1"], True)
    assert vars(alice.over("model").mail(query="needle 2").notes[0]).keys() == {"collection_id", "path", "passage"}
    for agent, fields in ((bob, {}), (owner.token_for(alice), {}), (alice, {"box": "sent"}), (alice, {"until": "1h"})):
        assert "notes" not in agent.mail(query="needle", **fields)


def test_only_the_version_that_holds_is_found(server, alice):
    upload = alice.upload(b"Pushed from a folder")
    alice.publish(0, {"plan.md": "Ship on Monday", "old/idea.md": "Ship never"})
    alice.publish(
        1, items=[{"path": "plan.md", "text": "Ship on Friday"}, {"path": "new/x.md", "blob_id": upload.blob_id}]
    )
    alice.publish(2, delete_paths=["old/idea.md"])
    for _ in ("before it is indexed", "and after"):
        assert paths(alice, "ship") == paths(alice, "plans", since="1h") == ["plan.md"]
        assert paths(alice, "monday") == paths(alice, "idea") == paths(alice, "ship", until="1h") == []
        assert paths(alice, "push", prefix="new/") == ["new/x.md"]
        assert paths(alice, "ship", collection_id=alice.collection_id, revision=1, prefix="ol") == ["old/idea.md"]
        items = every(alice.memory, query="ship", revision=1, include_text=True, limit=1)
        assert [(item.passage, item.text) for item in items] == [("Ship never",) * 2, ("Ship on Monday",) * 2]
        until_indexed(server)


@pytest.mark.parametrize("transport", ["http", "mcp", "model"])
def test_a_prefix_lists_in_the_order_of_paths(alice):
    as_on_macos = unicodedata.normalize("NFD", "café/menu.md")
    alice.publish(
        0, dict.fromkeys(["b/2.md", "b/1.md", "b/设备.md", "b.md", "b_%.md", "a/b/1.md", as_on_macos], "Text")
    )
    alice.publish(1, delete_paths=["b/2.md"])

    def listed(prefix, **fields):
        return [item.path for item in every(alice.memory, prefix=prefix, limit=1, **fields)]

    assert listed("b/") == ["b/1.md", "b/设备.md"]
    assert listed("b/", revision=1) == listed("b/", include_tombstones=True) == ["b/1.md", "b/2.md", "b/设备.md"]
    assert (listed("b_"), listed("café"), listed("B")) == (["b_%.md"], [as_on_macos], [])
    assert listed("b/", query="text") == ["b/设备.md", "b/1.md"]


def test_what_cannot_be_meant_is_refused_with_what_to_give(alice):
    for fields, hint in (({"path": "a", "prefix": "a"}, "one note"), ({"since": "1d"}, "`query`")):
        with refused("INVALID_ARGUMENT", hint):
            alice.memory(**fields)
    with refused("INVALID_ARGUMENT", "collection_id"):
        alice.call("memory.search", query="plan", revision=1)
    with refused("INVALID_ARGUMENT", "or a `query`"):
        alice.over("model").call("memory.read")


@pytest.mark.slow
def test_notes_that_are_written_in_steps_are_found_and_one_file_cannot_fill_the_disk(alice):
    large = [alice.upload(f"word{number} ".encode() * 50_000).blob_id for number in range(6)]
    alice.publish(0, items=[{"path": f"{number}.md", "blob_id": each} for number, each in enumerate(large)])
    assert paths(alice, "word") == [f"{number}.md" for number in reversed(range(6))]

    too_many = limits.MAX_REPEATED_NOTE_BYTES // limits.MAX_SEARCHED_FILE_BYTES + 2
    manifest = encode({"items": [{"path": f"copy/{number}", "blob_id": large[0]} for number in range(too_many)]})
    with refused("RESOURCE_LIMIT", "from one file"):
        alice.publish(1, manifest_blob_id=alice.upload(manifest).blob_id)
