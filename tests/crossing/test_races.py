"""Whatever each side does while the line is cut, both end the same."""

import random
from contextlib import suppress

import pytest

from tests.crossing.linked import Pair
from tests.links.line import Line
from tests.support.cast import every, large
from tests.support.data import Place
from waypost.contract.errors import WaypostError

pytestmark = pytest.mark.slow

# The asker's server calls a task that went on to another `moved`; the other, which has no successor, `cancelled`.
SAME = {"moved": "cancelled"}


def across(owner):
    """Every request that crossed, oldest first."""
    rows = [row for row in owner.inspect("obligations") if row.expect != "nothing" and "@" in row["from"] + row.to]
    return sorted(rows, key=lambda row: row.obligation_id)


def ask(pair, chance):
    kind = chance.choice(["task", "task", "question"])
    to = chance.choice(["bob@far", "crew@far"]) if kind == "task" else "bob@far"
    pair.alice.send(to, kind=kind, needs_acceptance=kind == "task" and chance.random() < 0.5)


def revise(pair, chance):
    asked = [row for row in every(pair.alice.obligations, include_closed=True) if "@" in row.to]
    action, fields = chance.choice(
        [("cancel", {}), ("accept", {}), ("reopen", {}), ("reassign", {}), ("reassign", {"to": "carol"})]
    )
    if asked:
        pair.alice.revise(chance.choice(asked[:4]), action, **fields)


def work(pair, chance):
    worker = chance.choice([pair.bob, pair.dan, pair.eve])
    worker.claim()
    if not (owing := worker.obligations(side="owed_by_me").items):
        return
    owed, act = owing[0], chance.choice(["done", "done", "declined", "failed", "released", "reply", "progress"])
    if act == "done":
        worker.complete(owed, result=chance.choice([b"Done.", large(b"Done.")]).decode())
    elif act == "reply":
        worker.reply(owed)
    elif act == "progress":
        worker.progress(owed, note="Going.")
    else:
        worker.complete(owed, outcome=act, note="No.")


@pytest.mark.parametrize("seed", range(3))
def test_both_sides_end_the_same(start_server, seed):
    server, chance = start_server(), random.Random(seed)
    with Line(server.url) as line:
        pair = Pair(server, through=line)
        for _ in range(6):
            line.cut()
            for _ in range(15):
                with suppress(WaypostError):
                    chance.choice([ask, revise, revise, work, work])(pair, chance)
            line.mend()
            pair.settle()
            here, there = ([SAME.get(row.status, row.status) for row in across(side)] for side in (pair.home, pair.far))
            assert here == there
    assert len(set(here)) > 2
    Place.of(server).succeeds("check")
