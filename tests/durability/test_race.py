"""Fifty workers race over 2,000 tasks that wait for each other, while workers and servers are killed.

For another size, and the figures: RACE_TASKS=200 pytest tests/durability/test_race.py -m '' -s
"""

import os
import random
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest

from tests.durability.load import on, retried
from tests.support.cast import Owner, every
from tests.support.data import Place
from tests.support.process import ServerProcess
from tests.support.wire import decode
from waypost.contract.errors import WaypostError

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

TASKS = int(os.environ.get("RACE_TASKS", "2000"))
WORKERS, WORKER_KILLS, SERVER_KILLS = 50, 40, 4
PATIENCE_SECONDS = 300
# What a worker is told when its lease has run out and the task has gone on without it.
TOO_LATE = {"CLAIMED", "OBLIGATION_CLOSED", "TASK_BLOCKED", "INVALID_ARGUMENT"}


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


class Race:
    def __init__(self, servers, folder):
        self.servers, self.log, self.chance = servers, folder / "events", random.Random(TASKS)
        self.log.touch()
        self.owner = Owner(servers[0])
        self.asker = self.owner.add("asker")
        self.workers = [self.owner.add(f"worker-{number}") for number in range(WORKERS)]
        # By message id: the ids of those that it waits for. And the ids of those whose results need accepting.
        self.needs, self.reviewed = {}, set()
        self.processes, self.unstalled = {}, set()

    def as_asker(self, call):
        return retried(lambda: call(on(self.chance.choice(self.servers), self.asker)))

    def send_tasks(self, count):
        for number in range(len(self.needs), min(len(self.needs) + count, TASKS)):
            # A task waits only for those of the block before its own, so that chains are long and many are free.
            block = TASKS // 8
            start = number // block * block
            after = (
                self.chance.sample(list(self.needs)[start - block : start], self.chance.randint(0, 2)) if start else []
            )
            kind = {1: "abandon", 2: "dawdle", 3: "dawdle"}.get(number) or ("release" if number % 40 == 9 else "plain")
            fields = {"subject": f"Task {number}", "text": kind, "after": after or None, "request_id": f"task-{number}"}
            fields["needs_acceptance"] = number % 25 == 7
            sent = self.as_asker(lambda asker, fields=fields: asker.task("team", **fields))
            self.needs[sent.message_id] = after
            self.reviewed |= {sent.message_id} if fields["needs_acceptance"] else set()

    def start(self, worker):
        program = [sys.executable, "-I", "-S", Path(__file__).with_name("racing_worker.py")]
        addresses = [server.url.removeprefix("http://") for server in self.servers]
        self.processes[worker.handle] = subprocess.Popen([*program, worker.handle, worker.token, self.log, *addresses])

    def kill(self, worker):
        process = self.processes.pop(worker.handle)
        had_ended = process.poll() is not None
        process.kill()
        process.wait()
        assert not had_ended, f"{worker.handle} ended by itself"

    def stop(self):
        for process in self.processes.values():
            process.kill()
            process.wait()

    def attend(self):
        """The asker accepts results and frees stalled tasks. Returns how many tasks have not ended."""
        board = retried(lambda: self.owner.call("task.board", limit=20))
        for task in board.to_accept.items:
            self.as_asker(partial(_revise, task=task, action="accept", key=f"accept-{task.message_id}"))
        for task in (task for task in board.blocked.items if task.status == "stalled"):
            self.unstalled.add(task.message_id)
            self.free(task)
        return sum(board[column].count for column in ("blocked", "free", "in_progress", "to_accept"))

    def free(self, task):
        # Unlike `reopen`, this is refused if a late result has come meanwhile, and never asks for a second one.
        try:
            self.as_asker(
                partial(_revise, task=task, action="reassign", key=f"free-{time.time_ns()}", note="Try again.")
            )
        except WaypostError as error:
            assert error.code == "OBLIGATION_CLOSED"

    def run(self):
        self.send_tasks(TASKS * 9 // 10)
        for worker in self.workers:
            self.start(worker)
        kills, most_ended, deadline = Counter(), 0, time.monotonic() + PATIENCE_SECONDS
        while (ended := len(self.needs) - self.attend()) < TASKS:
            if ended > most_ended:
                most_ended, deadline = ended, time.monotonic() + PATIENCE_SECONDS
            assert time.monotonic() < deadline, f"no task has ended for {PATIENCE_SECONDS} s, with {ended} done"
            while kills["workers"] < WORKER_KILLS * ended // TASKS:
                kills["workers"] += 1
                worker = self.chance.choice(self.workers)
                self.kill(worker)
                self.start(worker)
            if kills["servers"] < min((SERVER_KILLS + 2) * ended // TASKS, SERVER_KILLS):
                kills["servers"] += 1
                server = self.servers[kills["servers"] % len(self.servers)]
                server.kill()
                server.start()
            self.send_tasks(10)
            time.sleep(0.5)
        for worker in self.workers:
            self.kill(worker)
        return kills


def _revise(asker, task, action, key, note=None):
    return asker.revise(task, action, note, request_id=key)


def holds_of(events):
    """For each task, who held it from when to when, in order. The start and the lease's end are the server's word."""
    released_at, holds = defaultdict(list), defaultdict(list)
    for each in (each for each in events if each.event == "releasing"):
        released_at[each.task, each.worker].append(each.at)
    for held in (each for each in events if each.event == "held"):
        # A restart may have lengthened the lease, but a hold never starts after its worker was told of it.
        start = min(seconds(held.until) - held.lease_seconds, held.at)
        ends = [seconds(held.until), *(at for at in released_at[held.task, held.worker] if at >= start)]
        holds[held.task].append((start, min(ends), held))
    return {task: sorted(each, key=lambda hold: hold[0]) for task, each in holds.items()}


def race(servers, folder):
    race = Race(servers, folder)
    try:
        kills = race.run()
    finally:
        race.stop()
    events = [decode(line) for line in race.log.read_text().splitlines()]
    holds = holds_of(events)
    tasks = {row.message_id: row for row in race.owner.inspect("obligations", limit=100) if row.expect == "result"}
    mail = every(race.asker.mail, box="inbox", limit=100)
    results = {item.message_id: item.preview for item in mail if item.kind == "result"}

    # Each ends with exactly one result, which is its last holder's, and the one that was confirmed to anybody.
    assert {key: task.status for key, task in tasks.items()} == dict.fromkeys(race.needs, "closed")
    assert Counter(task.closed_by_message_id for task in tasks.values()) == Counter(results.keys())
    result_of = {key: results[task.closed_by_message_id] for key, task in tasks.items()}
    assert result_of == {key: f"{task.subject} by {holds[key][-1][2].worker}" for key, task in tasks.items()}
    confirmed = [each for each in events if each.event == "finished"]
    assert len({each.task for each in confirmed}) == len(confirmed)
    assert [each for each in confirmed if each.result != result_of[each.task]] == []

    # Times are stored to the millisecond.
    rounding = 0.002
    for key, each in holds.items():
        # No task has two holders.
        for (_, end, earlier), (start, _, later) in pairwise(each):
            assert start >= end - rounding or earlier.worker == later.worker, (earlier, later)
        # None starts early.
        for start, _, held in each:
            assert sorted(held.inputs) == sorted(result_of[needed] for needed in race.needs[key]), held
            assert all(start >= seconds(tasks[needed].ended_at) - rounding for needed in race.needs[key]), held

    refusals = Counter(each.code for each in events if each.event == "refused")
    assert set(refusals) <= TOO_LATE
    assert race.unstalled and kills["servers"] == SERVER_KILLS
    assert not any("Traceback" in server.log for server in servers)
    Place.of(servers[0]).succeeds("check")
    lapses = sum("laps" in item.subject for item in mail)
    print(f"{TASKS} tasks; kills {dict(kills)}; {lapses} lapses; {len(race.unstalled)} stalled; {dict(refusals)}")


def test_the_race_on_sqlite(start_server, tmp_path):
    race([start_server(send_limit_per_hour=0)], tmp_path)


def test_the_race_on_two_postgresql_servers(new_shared_store, tmp_path_factory):
    settings = new_shared_store() | {"admin_secret": "one-secret-for-both-racing-servers", "send_limit_per_hour": 0}
    with ExitStack() as stack:
        servers = []
        for _ in range(2):
            folder = tmp_path_factory.mktemp("data")
            (folder / "admin-secret").write_text(settings["admin_secret"])
            servers.append(stack.enter_context(ServerProcess(folder, **settings)))
        race(servers, tmp_path_factory.mktemp("race"))
