"""A store of Waypost 0.1.0 that has Actors called `team` and `all`, and a backlog moved from bob to carol to `team`."""

import json
import tarfile
from types import SimpleNamespace

import pytest

from tests.released.make_before_groups import ARCHIVE
from tests.support.cast import Agent, Owner
from tests.support.data import Place
from tests.support.process import ServerProcess


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    ids = json.loads((tmp_path / "ids.json").read_text())
    with ServerProcess(tmp_path / "data") as server:
        owner = Owner(server)
        owner.space_id = ids["space_id"]
        agents = {name: Agent(owner, "http", "", name, "", "", token) for name, token in ids["tokens"].items()}
        yield SimpleNamespace(owner=owner, task=SimpleNamespace(message_id=ids["task_id"]), **agents)
        Place.of(server).succeeds("check")


def test_an_actor_keeps_its_handle_and_nobody_is_in_a_group_until_the_owner_says_so(old):
    groups = old.owner.call("group.list")
    assert ([(each.handle, each.member_ids) for each in groups.items], len(groups.outside_team_ids)) == (
        [("everyone", [])],
        5,
    )
    for name in ("team", "all"):
        old.alice.send(name, subject=f"For {name}")
    assert (old.team.subjects()[-1], old.all.subjects(), old.bob.subjects()) == ("For team", ["For all"], [])

    task = old.alice.task("*")
    assert old.bob.claim() is None
    old.owner.call("group.change", group_id="everyone", add=groups.outside_team_ids)
    assert old.bob.claim().message_id == task.message_id


def test_a_moved_backlog_is_its_last_successors_alone_and_can_be_waited_for_and_erased(old):
    pages = [agent.mail() for agent in (old.bob, old.carol, old.team)]
    assert [(page.unread_count, page.owed_count) for page in pages] == [(0, 0), (0, 0), (2, 1)]
    next_task = old.alice.task("all", after=[old.task.message_id])
    assert old.alice.delivery(next_task).status == "blocked"
    [copy] = [item for item in pages[-1].items if item.kind == "task"]
    old.team.complete(copy, result="Ported")
    assert [each.preview for each in old.all.open(next_task).inputs] == ["Ported"]
    assert len(old.owner.call("erase", message_id=old.task.message_id, reason="A leak").message_ids) == 3
    assert old.team.mail(query="hunter2").items == []
