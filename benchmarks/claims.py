"""A claim beside 100 and beside 100,000 other tasks, blocked or finished; the board; and whole tasks a second."""

import asyncio
import json
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import load, prose, servers
from benchmarks.report import Row, Run

_FEW, _MANY = 100, 100_000
_CLAIMS_IN_A_ROUND = 11
_WHOLE_TASKS = 500
_IN_A_TRANSACTION = 500


class _Team:
    """An asker and its workers, on one server."""

    def __init__(self, server: servers.Server, cast: dict[str, Any]) -> None:
        self._server, self._cast = server, cast
        self._asker, self._worker = server.connect(cast["asker"]), server.connect(cast["workers"][0])
        self.board = partial(server.connect(servers.SECRET).checked, "POST", f"{cast['space_path']}/tasks", {})

    async def claim_ms(self) -> float:
        """The median of a round. Each claim takes a new task, which stands behind all the others."""
        for _ in range(_CLAIMS_IN_A_ROUND):
            await self._asker.checked("POST", "/v0/messages", load.message("team", kind="task"))
        return await load.median_ms(partial(_claim, self._worker), _CLAIMS_IN_A_ROUND)

    async def whole_tasks_per_second(self) -> float:
        async def whole_task(asker: Any, worker: Any) -> None:
            await asker.checked("POST", "/v0/messages", load.message("team", kind="task"))
            task = await _claim(worker)
            await worker.checked("POST", f"/v0/obligations/{task['message_id']}/complete", {"result": "It is done."})

        connect = self._server.connect
        pairs = [partial(whole_task, connect(self._cast["asker"]), connect(token)) for token in self._cast["workers"]]
        return await load.per_second(list(pairs), _WHOLE_TASKS)


async def _claim(worker: Any) -> dict[str, Any]:
    task = (await worker.data("POST", "/v0/tasks/claim", {}))["task"]
    assert task, "A claim found no task"
    return task


async def claims(run: Run) -> AsyncIterator[Row]:
    many = min(_MANY, run.largest)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=run.work)))
        folders = {
            (state, size): scratch / f"{state}-{size}" for state in ("blocked", "finished") for size in (_FEW, many)
        }
        await asyncio.gather(*(_fill_in_a_process(folder, *key) for key, folder in folders.items()))
        teams = {
            key: _Team(
                stack.enter_context(servers.waypost(run.work, folder)), json.loads((folder / "cast.json").read_text())
            )
            for key, folder in folders.items()
        }
        for state in ("blocked", "finished"):
            pair = teams[state, _FEW], teams[state, many]
            # The sizes take turns, so that a slow spell of the machine falls on both alike. The first round warms up.
            rounds = [[await team.claim_ms() for team in pair] for _ in range(run.rounds + 1)][1:]
            small, large = map(median, zip(*rounds, strict=True))
            measured = f"{median(each[1] / each[0] for each in rounds):.2f}x ({large:.2f} against {small:.2f} ms)"
            yield Row(f"A claim beside {many:,} {state} tasks, against {_FEW}", measured, "1.5x")
            small, large = [await load.median_ms(team.board, 7) for team in pair]
            yield Row(f"The board with {many:,} {state} tasks", f"{large:.0f} ms; {small:.0f} ms with {_FEW}")
        rate = await teams["finished", many].whole_tasks_per_second()
        work = f"Tasks sent, claimed and completed, {load.CLIENTS} workers, beside {many:,} finished"
        yield Row(work, f"{rate:,.0f} a second")


async def _fill_in_a_process(data: Path, state: str, size: int) -> None:
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", __name__, data, state, str(size))
    assert await process.wait() == 0, f"Filling {data} failed"


async def _fill(data: Path, state: str, size: int) -> None:
    """Through the functions that the operations call, many to a transaction: a file for each result would take long."""
    from waypost.contract.operations import agent, owner
    from waypost.core.feed import receipts
    from waypost.core.mail import messages
    from waypost.core.obligations import obligations
    from waypost.core.tasks import dependencies
    from waypost.service import Service
    from waypost.settings import load_settings
    from waypost.store.sql.transaction import Transaction
    from waypost.store.tables.identity import Space
    from waypost.store.tables.mail import Obligation

    service = Service(load_settings(data=data, admin_secret=servers.SECRET))

    async def call(caller: Any, operation: Any, **fields: Any) -> Any:
        return await service.call(caller, operation, operation.parse(fields))

    def add_tasks(tx: Transaction, count: int) -> None:
        team_id = tx.one(Space, space_id=space_id).team_id or ""
        needed = obligations.by_id(tx, unfinished.obligations[0].obligation_id)
        for _ in range(count):
            draft = messages.Draft(asker.actor_id, [team_id], prose.english(40), prose.english(100), "task")
            draft.expect, draft.reader_ids, draft.addressed_ids = "result", [team_id], [team_id]
            draft.terms = {"status": "blocked", "group_id": team_id}
            if state == "blocked":
                dependencies.add(tx, messages.publish(tx, asker, draft).position, [needed])
                continue
            draft.recipient_ids = [worker.actor_id]
            draft.terms |= {"status": "closed", "claimed_at": tx.now, "ended_at": tx.now}
            task = messages.publish(tx, asker, draft)
            tx.update(Obligation, {"position": task.position}, ended_position=task.position)
            signed = receipts.Item(
                task.position, task.message_id, "message", task.message_id, asker.actor_id, task.thread_id
            )
            receipts.sign(tx, worker, signed, "processed")

    async with service.running():
        admin = await service.sign_ins.by_secret(servers.SECRET)
        space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
        tokens = [
            (await call(admin, owner.CREATE_AGENT, space_id=space_id, display_name=name, preset="teammate")).token
            for name in ["asker", *(f"worker-{number}" for number in range(load.CLIENTS))]
        ]
        asker, worker = [await service.authenticate(token) for token in tokens[:2]]
        unfinished = await call(asker, agent.SEND, **load.message("owner", kind="task"))
        for start in range(0, size, _IN_A_TRANSACTION):
            await service.store.write(partial(add_tasks, count=min(_IN_A_TRANSACTION, size - start)), space_id)
    cast = {"asker": tokens[0], "workers": tokens[1:], "space_path": f"/admin/v0/spaces/{space_id}"}
    (data / "cast.json").write_text(json.dumps(cast))


if __name__ == "__main__":
    asyncio.run(_fill(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
