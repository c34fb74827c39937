"""What takes the room, and whose it is."""

import pytest

from tests.operations.pruning.runs import prune
from tests.support.process import wait_until

LARGE = b"x" * 100_000


def test_each_agent_has_what_it_stored_and_equal_bytes_count_once(owner, alice, bob, outsider):
    outsider.upload(LARGE)
    alice.send("bob", subject="计划", text="x" * 1000, attachment_ids=[alice.upload(LARGE).blob_id])
    bob.upload(LARGE)
    bob.publish(0, {"a.md": "12345"})
    bob.publish(1, {"a.md": "123456"})

    room = owner.call("room.get")

    usage = {
        row.handle: (row.messages, row.mail_bytes, row.files, row.file_bytes, row.memory_bytes) for row in room.actors
    }
    assert list(usage.items()) == [("alice", (1, 1006, 1, len(LARGE), 0)), ("bob", (0, 0, 1, 0, 11))]
    assert (room.mail_bytes, room.file_bytes, room.memory_bytes, room.shared_bytes) == (1006, 100_000, 11, 100_000)
    assert not room.is_measuring


@pytest.mark.slow
def test_a_large_space_is_measured_in_the_background_and_again_after_pruning(owner, alice):
    for revision in range(5):
        alice.publish(revision, {f"{number}.md": f"{revision} {number:04}" for number in range(450)})

    def measured():
        return wait_until(lambda: not (room := owner.call("room.get")).is_measuring and room)

    first = owner.call("room.get")
    assert (first.measured_at, first.is_measuring) == (None, True)
    assert measured().memory_bytes == 5 * 450 * 6
    alice.send("owner")
    assert (measured().messages, owner.call("room.get", fresh=True).messages) == (0, 1)
    assert prune(owner).file_bytes == 4 * 450 * 6
    assert measured().memory_bytes == 450 * 6
