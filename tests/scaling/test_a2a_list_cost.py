"""A2A's ListTasks must give a total, so the database passes over the caller's tasks. Python must not."""

import asyncio

import pytest

from waypost.contract.operations import agent, integrations, owner
from waypost.service import Service
from waypost.settings import load_settings
from waypost.store.sql.transaction import Transaction


@pytest.mark.parametrize("is_finished", [True, False])
def test_one_task_is_listed_with_the_same_statements_and_rows_however_many_there_are(tmp_path, is_finished):
    async def measure():
        service = Service(load_settings(data=tmp_path, send_limit_per_hour=0, min_free_mb=0))

        def call(caller, operation, **fields):
            return service.call(caller, operation, operation.parse(fields))

        async def add_task(number):
            sent = await call(alice, agent.SEND, recipient_ids=["bob"], kind="task", subject="S", body={"text": number})
            if is_finished:
                await call(
                    bob, agent.COMPLETE, obligation_id=sent.obligations[0].obligation_id, outcome="failed", note="N"
                )

        async def row_counts(numbers):
            await asyncio.gather(*(add_task(str(number)) for number in numbers))
            counts, rows = [], Transaction.rows

            def counted(tx, statement, /, **values):
                found = rows(tx, statement, **values)
                if tx.attempt is None:
                    counts.append(len(found))
                return found

            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(Transaction, "rows", counted)
                page = await call(alice, integrations.LIST_TASKS, agent_id=bob.actor_id, limit=1)
            assert (page.total, len(page.tasks)) == (numbers.stop, 1)
            return len(counts), sum(counts)

        async with service.running():
            admin = await service.sign_ins.by_secret(service.store.folder.admin_secret())
            space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
            made = [
                await call(admin, owner.CREATE_AGENT, space_id=space_id, display_name=name, preset="teammate")
                for name in ("alice", "bob")
            ]
            alice, bob = [await service.authenticate(each.token) for each in made]
            return await row_counts(range(10)), await row_counts(range(10, 200))

    few, many = asyncio.run(measure())
    assert many == few > (0, 0)
