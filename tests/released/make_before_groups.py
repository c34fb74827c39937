"""Makes before-groups-0.1.0.tar.gz: a store with Actors called `team` and `all`, and a backlog that was moved twice.

Run `python -m tests.released.make_before_groups CHECKOUT`, with a checkout of that release.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from tests.released.make_leftovers import without_owner
from tests.support.cast import Owner
from tests.support.process import ServerProcess

ARCHIVE = Path(__file__).with_name("before-groups-0.1.0.tar.gz")


def fill(owner):
    agents = {name: owner.add(name) for name in ("alice", "bob", "carol", "team", "all")}
    alice = agents["alice"]
    task = alice.task("bob", subject="Port it", text="With hunter2")
    alice.send("bob", subject="News")
    for former, successor in (("bob", "carol"), ("carol", "team")):
        owner.call("backlog.move", actor_id=agents[former].actor_id, to_actor_id=agents[successor].actor_id)
    tokens = {name: agent.token for name, agent in agents.items()}
    return {"space_id": owner.space_id, "task_id": task.message_id, "tokens": tokens}


def main(checkout):
    python = {"program": [sys.executable, "-m", "waypost"], "cwd": checkout, "fresh": True, "PYTHONPATH": checkout}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with ServerProcess(folder / "data", **python) as server:
            (folder / "ids.json").write_text(json.dumps(fill(Owner(server))))
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            archive.add(folder, ".", filter=without_owner)


if __name__ == "__main__":
    main(sys.argv[1])
