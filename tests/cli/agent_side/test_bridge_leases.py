"""What the bridge does for claims and reservations."""

import asyncio
import json
from contextlib import aclosing, closing
from types import SimpleNamespace
from unittest.mock import AsyncMock, call

import pytest

from tests.cli.agent_side.scene import PATIENCE_SECONDS, Host, Scene, git_project
from tests.support.process import wait_until, waypost_with
from tests.support.timing import clock_ahead, parked_waits
from waypost.client.hosts import leases
from waypost.client.hosts.leases import Renewer
from waypost.client.hosts.mcp_connection import McpConnection
from waypost.client.profiles import read_profile
from waypost.contract.errors import Code, WaypostError


def ends(scene, message_id):
    """When the task's lease and each reservation end."""
    return [scene.delivery(message_id).lease_ends_at, *(each.ends_at for each in scene.alice.list_reservations().items)]


def await_renewal(scene, message_id):
    before = ends(scene, message_id)
    wait_until(lambda: all(new > old for new, old in zip(ends(scene, message_id), before, strict=True)))


def eager_host(scene):
    """Its bridge renews ten times a second, so that a lease can be too long for any stall to end it."""
    return Host(scene, program=waypost_with("waypost.client.hosts.leases", _LONGEST_REST_SECONDS=0.1))


def test_it_keeps_a_claim_and_its_reservations_until_its_host_closes_it(scene):
    message_id, host = scene.free_task(), eager_host(scene)
    host.call("reserve", paths=["before.py"], lease_seconds=60)
    host.call("claim", lease_seconds=60)
    host.call("reserve", paths=["for-the-task.py"], lease_seconds=60)
    assert len(ends(scene, message_id)) == 3
    for _ in range(2):
        await_renewal(scene, message_id)
    host.bridge.stdin.close()
    assert host.bridge.wait(PATIENCE_SECONDS) == 0
    assert (scene.delivery(message_id).status, scene.delivery(message_id).lapses) == ("open", None)


@pytest.mark.parametrize(("lease_seconds", "rest"), [(1, 1 / 3), (60, 20), (86400, 300)])
def test_it_renews_at_once_and_then_after_a_third_of_the_lease_or_five_minutes(monkeypatch, lease_seconds, rest):
    def answer(**envelope):
        return {"result": {"structuredContent": envelope}}

    renewed = answer(ok=True, data={"lease_seconds": lease_seconds})
    lost = answer(ok=False, error=WaypostError(Code.CLAIMED, "Another holds it.").to_wire())

    async def renew():
        renewer = Renewer(SimpleNamespace(request=AsyncMock(side_effect=[renewed, renewed, lost])))
        renewer.follow("waypost_progress", {"obligation_id": "obl_1", "lease_ends_at": "soon"})
        await asyncio.gather(*renewer._jobs)

    monkeypatch.setattr(asyncio, "sleep", sleep := AsyncMock())
    asyncio.run(renew())
    assert sleep.await_args_list == [call(0), call(rest), call(rest)]


@pytest.mark.slow
def test_it_keeps_a_task_through_an_outage_longer_than_the_lease_and_a_change_of_token(start_server, tmp_path):
    server = start_server(program=waypost_with("waypost.core.tasks.lapsing", _GRACE_SECONDS=60))
    with closing(Scene(server, tmp_path)) as scene:
        message_id, host = scene.free_task(), eager_host(scene)
        host.call("claim", lease_seconds=60)
        host.call("reserve", paths=["a.py"], lease_seconds=60)
        server.kill()
        server.start(**clock_ahead(600))
        for _ in range(3):
            await_renewal(scene, message_id)
        scene.rotate_token()
        for _ in range(2):
            await_renewal(scene, message_id)
        assert (scene.delivery(message_id).lapses, len(scene.alice.list_reservations().items)) == (None, 1)


def test_it_keeps_a_reopened_task_that_the_agent_opens_through_it(scene):
    message_id = scene.free_task()
    scene.bob.claim()
    scene.bob.complete(message_id, result="Draft")
    again_id = scene.alice.revise(message_id, action="reopen", note="More, please.").new_message_id
    eager_host(scene).call("open", message_id=again_id)
    for _ in range(2):
        await_renewal(scene, again_id)


def test_a_renewal_is_the_agents_own_only_after_a_tool_call_and_none_follows_the_loss_of_the_task(scene, monkeypatch):
    monkeypatch.setattr(leases, "_LONGEST_REST_SECONDS", 0)
    message_id, renewals = scene.free_task(), []
    claimed = scene.bob.claim().model_dump(mode="json")

    class Recording(McpConnection):
        async def request(self, message, timeout):
            answer = await super().request(message, timeout)
            renewals.append((message["params"]["arguments"]["automatic"], answer["result"]["isError"]))
            if len(renewals) in (1, 3):
                renewer.note_call()
            if len(renewals) == 3:
                scene.alice.revise(message_id, action="reassign")
            return answer

    async def renew():
        async with aclosing(connection):
            renewer.follow("waypost_claim", claimed)
            await asyncio.wait_for(asyncio.gather(*renewer._jobs), 60)

    renewer = Renewer(connection := Recording(read_profile("bob")))
    asyncio.run(renew())
    assert renewals == [(True, False), (False, False), (True, False), (False, True)]
    assert scene.delivery(message_id).status == "unclaimed"


@pytest.mark.parametrize("ending", ["cancelled", "closed"])
def test_a_waiting_claim_that_its_host_gives_up_takes_no_task(scene, server, ending):
    host = Host(scene)
    host.ask("claim", "waiting", wait_seconds=50)
    wait_until(lambda: parked_waits(server, scene.owner.space_id))
    if ending == "cancelled":
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "waiting"}}
        host.write(json.dumps(cancel))
        assert host.call("describe")["handle"] == "bob"
    else:
        host.bridge.stdin.close()
    wait_until(lambda: not parked_waits(server, scene.owner.space_id))
    assert scene.delivery(scene.free_task()).status == "unclaimed"
    host.bridge.stdin.close()
    assert (host.bridge.wait(), host.bridge.stdout.read()) == (0, "")


def test_reservations_agree_across_worktrees_however_the_paths_are_given(scene):
    main, worktree = git_project(scene.folder)
    bob, alice = Host(scene, main / "src"), Host(scene, worktree, "alice")

    def reserve(paths):
        return [(each["project"], each["path"]) for each in bob.call("reserve", paths=paths)["reservations"]]

    def refusal(paths):
        alice.ask("reserve", paths=paths)
        return alice.answer()["result"]["structuredContent"]["error"]["code"]

    assert reserve(["a.py", f"{main}/docs/**", f"{worktree}/b.py"]) == [
        ("shop", "src/a.py"),
        ("shop", "docs/"),
        ("shop", "b.py"),
    ]
    assert reserve("c.py") == reserve('["c.py"]') == [("shop", "src/c.py")]
    assert [refusal([path]) for path in ("src/a.py", f"{worktree}/docs/index.md", str(worktree))] == ["RESERVED"] * 3
    for paths in ([str(scene.folder / "outside.py")], [""], ["a\0"], [True], ["*.py"], {}, None):
        assert refusal(paths) == "INVALID_ARGUMENT"
    assert bob.call("reserve", paths=["a.py"], release=True)["released"] == ["src/a.py"]


@pytest.mark.slow
def test_reservations_are_renewed_even_if_they_are_too_many_for_the_answer(scene):
    host, paths = eager_host(scene), [f"{number:03}{'n' * 200}" for number in range(60)]
    assert host.call("reserve", paths=paths, lease_seconds=60)["reservations_has_more"]

    def ends():
        return {each.path: each.ends_at for each in scene.bob.list_reservations(limit=100).items}

    first = ends()[paths[-1]]
    wait_until(lambda: ends()[paths[-1]] > first)


def test_a_bridge_outside_any_repository_finds_the_one_that_a_path_lies_in(scene):
    main, _ = git_project(scene.folder)
    host = Host(scene)
    [taken] = host.call("reserve", paths=[f"{main}/src/a.py"])["reservations"]
    assert (taken["project"], taken["path"]) == ("shop", "src/a.py")
    host.ask("reserve", paths=[f"{main}/src/a.py", "notes.md"])
    assert "different repositories" in host.answer()["error"]["message"]
