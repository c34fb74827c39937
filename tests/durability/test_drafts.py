"""A large memory publication is written in steps that nobody sees, and is still wholly there or wholly absent."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.durability.load import on
from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import ServerProcess, wait_until
from tests.support.wire import refused

STEPPING = [sys.executable, Path(__file__).parents[1] / "support" / "stepping.py"]
FIRST = {"edited.md": "Old", "kept.md": "Kept", "dropped.md": "Dropped"}
SECOND = {"edited.md": "newwords 0", "kept.md": "Kept"} | {f"{n}.md": f"newwords {n}" for n in range(1, 5)}
# Named after what has just been done: the plan read, the draft opened, its first step, and all its steps.
STEPS = ["read", "open", "step", "mark_prepared"]


def only_one_quick(steps):
    return [step if step == "step" else pytest.param(step, marks=pytest.mark.slow) for step in steps]


class Scene:
    def __init__(self, server, gates, threads):
        self.server, self.gates, self.threads = server, gates, threads
        self.place, self.owner = Place.of(server), Owner(server)
        self.alice = self.owner.add("alice", memory=True)
        self.alice.publish(0, FIRST)

    def second(self, agent=None, **fields):
        return (agent or self.alice).publish(1, SECOND, mode="snapshot", **{"request_id": "second"} | fields)

    @contextmanager
    def held_at(self, step, call=None):
        (self.gates / step).touch()
        publishing = self.threads.submit(call or self.second)
        try:
            wait_until(lambda: (self.gates / f"held at {step}").exists() or (publishing.done() and publishing.result()))
            assert not publishing.done()
            yield publishing
        finally:
            (self.gates / step).unlink()

    def assert_no_draft_is_left(self):
        assert self.place.sql("SELECT * FROM drafts") == []
        assert "stray" not in self.place.succeeds("check")

    def assert_second_is_absent(self):
        self.assert_no_draft_is_left()
        assert self.place.sql("SELECT 1 FROM blobs WHERE state = 'sealed' AND filename = '1.md'") == []
        assert self.place.sql("SELECT count(*) FROM item_versions WHERE until_revision IS NULL") == [(len(FIRST),)]

    def assert_second_is_whole(self):
        assert (self.alice.notes(revision=1), self.alice.notes()) == (FIRST, SECOND)
        assert self.alice.memory().revision == 2
        self.assert_no_draft_is_left()


@pytest.fixture
def scene(start_server, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        yield Scene(start_server(program=STEPPING, GATES=tmp_path), tmp_path, threads)


@pytest.mark.both_engines
def test_nobody_sees_a_draft_and_other_writes_go_on_beside_it(scene):
    alice, owner = scene.alice, scene.owner
    reader = owner.token_for(owner.add("reader"), ["memory.read"], memory_read_collection_ids=[alice.collection_id])
    bob = owner.add("bob", memory=True)
    upload = alice.upload(b"Not shared yet").blob_id
    notes = [{"path": path, "text": text} for path, text in SECOND.items()] + [{"path": "up.md", "blob_id": upload}]
    before = alice.memory(include_tombstones=True), owner.inspect("blobs"), owner.inspect("collections")
    with scene.held_at("mark_prepared", lambda: alice.publish(1, items=notes, mode="snapshot")) as publishing:
        drafted = [blob_id for (blob_id,) in scene.place.sql("SELECT blob_id FROM item_versions WHERE path = '1.md'")]
        assert (alice.memory(include_tombstones=True), owner.inspect("blobs"), owner.inspect("collections")) == before
        for agent, blob_id in ((alice, *drafted), (reader, *drafted), (reader, upload)):
            with refused("NOT_FOUND"):
                agent.download(blob_id)
        assert alice.send().message_id
        assert bob.publish(0, {"own.md": "Mine"}).revision == 1
    assert publishing.result().revision == 2
    assert [reader.download(blob_id) for blob_id in (*drafted, upload)] == [b"newwords 1", b"Not shared yet"]
    assert alice.notes() == SECOND | {"up.md": "Not shared yet"}
    scene.assert_no_draft_is_left()


@pytest.mark.both_engines
@pytest.mark.parametrize("step", only_one_quick(STEPS))
def test_a_kill_at_any_step_leaves_nothing_and_the_retry_publishes(scene, step):
    with scene.held_at(step) as publishing:
        scene.server.kill()
    assert isinstance(publishing.exception(), httpx.TransportError)
    scene.place.succeeds("check")
    scene.server.start()
    assert scene.alice.notes() == FIRST
    assert scene.second().revision == 2
    wait_until(lambda: "stray" not in scene.place.succeeds("check"))
    scene.assert_second_is_whole()


@pytest.mark.slow
def test_a_draft_that_is_never_retried_is_cleared_even_if_the_clearing_is_killed_too(scene):
    with scene.held_at("mark_prepared"):
        scene.server.kill()
    (scene.gates / "undo_step").touch()
    scene.server.start()
    wait_until((scene.gates / "held at undo_step").exists)
    assert scene.alice.notes() == FIRST
    scene.server.kill()
    scene.place.succeeds("check")
    scene.server.start()
    wait_until(lambda: not scene.place.sql("SELECT 1 FROM drafts") and "stray" not in scene.place.succeeds("check"))
    scene.assert_second_is_absent()


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_backup_taken_midway_restores_without_the_revision(scene, new_store, tmp_path):
    with scene.held_at("step"):
        scene.place.succeeds("backup", tmp_path / "backup")
    restored = Place(tmp_path / "restored", **new_store())
    restored.succeeds("restore", tmp_path / "backup", "--keep-tokens")
    restored.succeeds("check")
    with ServerProcess(restored.folder, **restored.settings) as server:
        alice = on(server, scene.alice)
        assert alice.notes() == FIRST
        assert alice.publish(1, {"edited.md": "Other"}).revision == 2
        assert alice.notes() == FIRST | {"edited.md": "Other"}
    restored.succeeds("check")


@pytest.mark.both_engines
def test_a_rival_waits_for_the_draft_and_conflicts_and_a_twin_gets_the_same_answer(scene):
    with scene.held_at("step") as publishing:
        rival = scene.threads.submit(scene.alice.publish, 1, {"edited.md": "Rival"})
        twin = scene.threads.submit(scene.second, scene.owner.token_for(scene.alice, ["memory.write"]))
        scene.alice.send()
    assert publishing.result() == twin.result()
    with refused("REVISION_CONFLICT"):
        rival.result()
    scene.assert_second_is_whole()


@pytest.mark.slow
@pytest.mark.both_engines
def test_a_plan_that_a_rival_overtakes_conflicts_with_no_side_effect(scene):
    with scene.held_at("read") as publishing:
        scene.alice.publish(1, {"edited.md": "Rival"})
    with refused("REVISION_CONFLICT"):
        publishing.result()
    scene.assert_second_is_absent()


@pytest.mark.both_engines
@pytest.mark.parametrize("step", only_one_quick(["step", "mark_prepared"]))
def test_a_token_revoked_meanwhile_commits_nothing(scene, step):
    with scene.held_at(step) as publishing:
        scene.owner.revoke(scene.alice)
    with refused("UNAUTHENTICATED"):
        publishing.result()
    scene.assert_second_is_absent()


@pytest.mark.both_engines
@pytest.mark.parametrize("step", only_one_quick(STEPS))
def test_a_note_erased_meanwhile_is_not_brought_back(scene, step):
    """Its tombstone repeats its path and metadata."""
    alice = scene.alice
    alice.publish(1, items=[{"path": "hunter2.md", "text": "hunter2", "metadata": {"key": "hunter2"}}])
    [note] = alice.memory(path="hunter2.md").items
    with scene.held_at(step, lambda: alice.publish(2, SECOND, mode="snapshot")) as publishing:
        scene.owner.call("erase", blob_id=note.blob_id, with_paths=True, reason="A leak")
        assert scene.place.holders_of("hunter2") == []
    assert publishing.result().revision == 3
    assert (alice.notes(), scene.place.holders_of("hunter2")) == (SECOND, [])
    scene.assert_no_draft_is_left()


@pytest.mark.slow
@pytest.mark.both_engines
@pytest.mark.parametrize("step", ["read", "mark_prepared"])
def test_an_upload_that_a_rule_removes_meanwhile_is_not_published(scene, step):
    alice, bob = scene.alice, scene.owner.add("bob")
    scene.owner.set_privacy(("literal", "hunter2"), mode="block", all_agents=False, actor_ids=[bob.actor_id])
    upload = alice.upload(b"hunter2").blob_id
    manifest = alice.upload(json.dumps({"items": [{"path": f"{n}.md", "blob_id": upload} for n in range(5)]}).encode())
    held = scene.held_at(step, lambda: alice.publish(1, manifest_blob_id=manifest.blob_id))
    with held as publishing, refused("PRIVACY_BLOCKED"):
        alice.send("bob", attachment_ids=[upload])
    with refused("PRIVACY_BLOCKED"):
        publishing.result()
    scene.assert_second_is_absent()


@pytest.mark.slow
def test_another_server_takes_over_from_one_that_has_gone_silent(new_shared_store, tmp_path):
    settings = new_shared_store() | {"admin_secret": "one-secret-for-both-servers-of-the-pair"}
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "admin-secret").write_text(settings["admin_secret"])
    with (
        ServerProcess(tmp_path / "one", program=STEPPING, GATES=tmp_path, **settings) as one,
        ServerProcess(tmp_path / "other", **settings) as other,
        ThreadPoolExecutor(1) as threads,
    ):
        scene = Scene(one, tmp_path, threads)
        with scene.held_at("step") as publishing:
            assert on(other, scene.alice).notes() == FIRST
            assert on(other, scene.alice).publish(1, {"edited.md": "Rival"}).revision == 2
        with refused("REVISION_CONFLICT"):
            publishing.result()
        assert scene.alice.notes() == FIRST | {"edited.md": "Rival"}
        scene.assert_no_draft_is_left()
