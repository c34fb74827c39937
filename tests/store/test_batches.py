"""Writes that commit together share statements. Each must still come out as it would alone."""

import asyncio
from types import SimpleNamespace

import pytest
from sqlalchemy import bindparam, select, update

from waypost.contract.errors import WaypostError
from waypost.contract.operations import agent, owner
from waypost.maintenance.check import check
from waypost.service import Service
from waypost.settings import Settings
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, Token, actors
from waypost.store.tables.mail import MessageReader, message_readers

pytestmark = pytest.mark.both_engines
SECRET = "the-admin-secret-of-these-batches-only"
TEXT = 'Quotes " and \\ and %s and %(body)s and 设备 😀\n' * 10


@pytest.fixture
def play(new_store, tmp_path):
    """Runs a story in this process, where writes that are started together are sure to share a batch."""

    def run(story, **options):
        url = new_store().get("database_url")
        settings = Settings(data=tmp_path, database_url=url, admin_secret=SECRET, **options)

        async def main():
            service = Service(settings)

            def call(caller, operation, **fields):
                return service.call(caller, operation, operation.parse(fields))

            def send(sender, request_id, to="a0", text=TEXT, **fields):
                fields |= {"recipient_ids": [to], "subject": "S", "body": {"text": text}}
                return call(sender, agent.SEND, request_id=request_id, **fields)

            async with service.running(), asyncio.timeout(120):
                admin = await service.sign_ins.by_secret(SECRET)
                space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
                agents = []
                for number in range(5):
                    fields = {"space_id": space_id, "display_name": f"a{number}", "preset": "teammate"}
                    agents.append(await service.authenticate((await call(admin, owner.CREATE_AGENT, **fields)).token))
                await story(SimpleNamespace(store=service.store, call=call, send=send, space_id=space_id), *agents)

        asyncio.run(main())
        assert check(settings).faults == []

    return run


async def outcomes(*calls):
    results = await asyncio.gather(*calls, return_exceptions=True)
    return [each.code.value if isinstance(each, WaypostError) else each for each in results]


def test_the_sends_of_a_batch_share_their_statements(play, monkeypatch):
    async def story(world, reader, *senders):
        own, execute = [], Transaction._execute

        def noting(tx, statement, values):
            if tx.attempt:
                own.append(tx.engine.compiled(statement))
            return execute(tx, statement, values)

        monkeypatch.setattr(Transaction, "_execute", noting)
        sent = await asyncio.gather(*(world.send(each, "one", kind="question") for each in senders))
        monkeypatch.undo()
        assert own
        assert [each.sql for each in own if each.writes_to] == []
        assert len(own) < len(senders)
        mail = await world.call(reader, agent.LIST_MAIL)
        assert (mail.unread_count, mail.owed_count) == (4, 4)
        assert (await world.call(reader, agent.GET_MESSAGE, message_id=sent[2].message_id)).body.text == TEXT
        assert await asyncio.gather(*(world.send(each, "one", kind="question") for each in senders)) == sent

    play(story)


def test_a_retry_and_the_send_limit_see_the_earlier_sends_of_their_batch(play):
    async def story(world, reader, one, other, *_):
        first, twin, changed, stray, second, third, unrelated = await outcomes(
            world.send(one, "1"),
            world.send(one, "1"),
            world.send(one, "1", text="Other"),
            world.send(other, "1", to="nobody"),
            world.send(one, "2"),
            world.send(one, "3"),
            world.send(other, "2"),
        )
        assert (twin, changed, stray, third) == (first, "IDEMPOTENCY_CONFLICT", "NOT_FOUND", "RATE_LIMITED")
        listed = (await world.call(reader, agent.LIST_MAIL)).items
        assert {each.message_id for each in listed} == {each.message_id for each in (first, second, unrelated)}

    play(story, send_limit_per_hour=2)


def test_a_token_that_is_revoked_earlier_in_the_batch_sends_nothing(play):
    async def story(world, _reader, one, other, *_):
        def revoke(tx):
            tx.update(Token, {"token_id": other.token_id}, revoked_at=tx.now)

        revoking = world.store.write(revoke, world.space_id, quick=True)
        sent, _, refused = await outcomes(world.send(one, "1"), revoking, world.send(other, "1"))
        assert (sent.submission_state, refused) == ("committed", "UNAUTHENTICATED")

    play(story)


def test_a_held_row_that_the_database_refuses_fails_only_its_own_write(play):
    async def story(world, reader, one, other, *_):
        def insert_twice(tx):
            for _ in range(2):
                tx.insert_later(MessageReader, position=1, reader_id="act_x")

        faulty = world.store.write(insert_twice, world.space_id, quick=True)
        before, fault, after = await outcomes(world.send(one, "1"), faulty, world.send(other, "1"))
        assert "unique" in str(fault).lower()
        listed = (await world.call(reader, agent.LIST_MAIL)).items
        assert {each.message_id for each in listed} == {before.message_id, after.message_id}

    play(story)


def test_a_recalled_answer_follows_every_kind_of_write(play):
    readers = select(message_readers.c.reader_id).where(message_readers.c.position == bindparam("position"))
    counts = select(*actors.c["handle", "owed_count"]).where(actors.c.actor_id == bindparam("actor_id"))

    async def story(world, one, *_):
        def work(tx):
            def check_both():
                assert tx.recall(readers, position=1) == tx.rows(readers, position=1)
                assert tx.recall(counts, actor_id=one.actor_id) == tx.rows(counts, actor_id=one.actor_id)

            for write in (
                lambda: tx.insert_later(MessageReader, position=1, reader_id="a"),
                lambda: tx.insert_many(MessageReader, [{"position": 1, "reader_id": "b"}]),
                lambda: tx.update(MessageReader, {"reader_id": "b"}, position=2),
                lambda: tx.run(update(message_readers).values(position=1).where(message_readers.c.position == 2)),
                lambda: tx.delete(MessageReader, position=1),
                lambda: tx.add_later(Actor, one.actor_id, "owed_count", 1),
                lambda: tx.update(Actor, {"actor_id": one.actor_id}, owed_count=0),
            ):
                check_both()
                write()
            check_both()

        await asyncio.gather(*(world.store.write(work, world.space_id, quick=True) for _ in range(2)))

    play(story)
