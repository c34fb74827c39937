"""Any history of snapshots, deltas, deletions and restorations reads as a dictionary says it should."""

from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.cast import every
from tests.support.wire import refused


class Note(NamedTuple):
    path: str
    text: str
    metadata: dict
    deleted_in_revision: int | None = None


ITEM_IDS = st.sampled_from("abcd")
NOTES = st.builds(
    Note,
    st.sampled_from(["p", "q", "r", "目录/s"]),
    st.sampled_from(["", "x"]),
    st.sampled_from([{}, {"n": 1}]),
    st.none(),
)
PUBLICATIONS = st.tuples(
    st.sampled_from(["delta", "delta", "snapshot"]),
    st.dictionaries(ITEM_IDS, NOTES, max_size=2),
    st.sets(ITEM_IDS, max_size=2),
)


def live(revision):
    return {item_id: note for item_id, note in revision.items() if note.deleted_in_revision is None}


def change_between(before, after, item_id):
    was, now = live(before).get(item_id), live(after).get(item_id)
    if was == now:
        return None
    if was and now:
        return "modified"
    return "deleted" if was else "restored" if item_id in before else "added"


@pytest.mark.parametrize("transport", ["http"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(publications=st.lists(PUBLICATIONS, min_size=5, max_size=10), data=st.data())
def test_memory_behaves_as_a_dictionary_with_a_history(owner, alice, publications, data):
    alice = alice.over(data.draw(st.sampled_from(["http", "mcp"])))
    made = owner.call("collection.create", source_actor_id=alice.actor_id, scope="model", display_name="Model")
    collection, history = {"collection_id": made.collection_id}, [{}]

    for mode, upserts, deletions in publications:
        head, number = history[-1], len(history) - 1
        doomed = (live(head).keys() if mode == "snapshot" else deletions) - upserts.keys()
        following = head | upserts
        following |= {
            each: note._replace(deleted_in_revision=number + 1) for each, note in live(head).items() if each in doomed
        }
        fields = collection | {
            "mode": mode,
            "allow_deletes": True,
            "items": [
                {"item_id": each, "path": note.path, "text": note.text, "metadata": note.metadata}
                for each, note in upserts.items()
            ],
            "delete_ids": sorted(doomed) if mode == "delta" else None,
        }
        paths = [note.path for note in live(following).values()]
        if len(set(paths)) < len(paths):
            with refused("INVALID_ARGUMENT"):
                alice.publish(number, **fields)
            continue
        published = alice.publish(number, **fields)
        history += [following] if following != head else []
        assert (published.changed, published.revision) == (following != head, len(history) - 1)

    for number, revision in enumerate(history):
        # Over MCP, revision 0 stands for the latest.
        reader = alice if number else alice.over("http")
        items = every(reader.memory, **collection, revision=number, include_tombstones=True, include_text=True, limit=3)
        read = [(i.item_id, Note(i.path, i.text, i.metadata, getattr(i, "deleted_in_revision", None))) for i in items]
        assert read == sorted(revision.items())
        page = reader.memory(**collection, revision=number)
        assert [item.item_id for item in page.items] == sorted(live(revision))
        assert (page.active_items, page.tombstones) == (len(live(revision)), len(revision) - len(live(revision)))

        other = data.draw(st.integers(0, len(history) - 1))
        span = collection | {"from_revision": other, "to_revision": number, "limit": 2}
        differences = every(lambda **fields: alice.call("memory.compare", **fields), **span)
        changes = [(each, change_between(history[other], revision, each)) for each in "abcd"]
        assert [(each.item_id, each.change) for each in differences] == [each for each in changes if each[1]]
        for each in differences:
            for side, notes in ((each.before, history[other]), (each.after, revision)):
                assert (side and side.path) == (notes[each.item_id].path if each.item_id in notes else None)
