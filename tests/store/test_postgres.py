"""PostgreSQL alone: prepared statements, their plans, and an index that is written beside the other writes."""

import asyncio
from contextlib import closing

import psycopg
import pytest

from tests.support.process import wait_until
from waypost.contract.operations import agent, owner
from waypost.core.search import catching_up
from waypost.jobs import indexing as indexing_job
from waypost.maintenance.check import check
from waypost.service import Service
from waypost.settings import Settings
from waypost.store.postgres import serving
from waypost.store.postgres.connections import Connector
from waypost.store.postgres.engine import PostgresEngine
from waypost.store.sql.transaction import Transaction

SECRET = "the-admin-secret-of-these-postgres-tests"
ADD = "INSERT INTO events VALUES (%(position)s, %(audience)s)"
FILL = "INSERT INTO events SELECT each, 'reader-' || mod(each, 32) FROM generate_series(1, 20000) AS each"
NEXT_PAGE = """
    SELECT position FROM events
    WHERE audience = %(audience)s AND position > %(after)s::bigint AND position < %(before)s::bigint
    ORDER BY position LIMIT %(size)s
"""
ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'events'"


@pytest.fixture
def engine(postgres):
    with closing(PostgresEngine(Connector(postgres.new_database()), None)) as engine:
        yield engine


@pytest.fixture
def connection(engine):
    with closing(engine.connect()) as connection:
        connection.run_script(
            "CREATE TABLE events (position bigint PRIMARY KEY, audience text) WITH (autovacuum_enabled = false);"
            "CREATE INDEX ON events (audience, position)"
        )
        yield connection


def rows_read_for_nothing(engine, connection, query):
    """By the plan that PostgreSQL keeps for all values, which it would otherwise make at a statement's sixth run."""
    engine.begin_read(connection)
    connection.run_script("SET LOCAL plan_cache_mode = force_generic_plan")
    [(before,)] = connection.execute(ROWS_READ, {}).fetchall()
    assert connection.execute(query, {"audience": "nobody", "after": -1, "before": 10**9, "size": 51}).fetchall() == []
    [(after,)] = connection.execute(ROWS_READ, {}).fetchall()
    engine.rollback(connection)
    return after - before


def test_a_plan_that_was_made_for_a_nearly_empty_table_does_not_outlast_its_growth(engine, connection, tmp_path):
    by_key = "SELECT audience FROM events WHERE position = %(after)s::bigint"
    connection.run_script("INSERT INTO events VALUES (0, ''); ANALYZE events")
    assert rows_read_for_nothing(engine, connection, by_key) == 1
    engine.begin_write(connection, [None])
    connection.run_script(FILL)
    tx = Transaction(engine, connection, Settings(data=tmp_path))
    tx.writes = 20_000
    engine.commit(tx)
    assert rows_read_for_nothing(engine, connection, by_key) == 0


def test_a_page_for_a_rare_audience_reads_no_other_audiences_rows(engine, connection):
    connection.run_script(f"{FILL}; ANALYZE events")
    assert rows_read_for_nothing(engine, connection, NEXT_PAGE) == 0


def test_a_refused_row_among_many_raises_its_own_error_and_leaves_the_connection_usable(engine, connection):
    rows = [{"position": number, "audience": "100% 设备" * 100} for number in range(3000)]
    engine.begin_write(connection, [None])
    with pytest.raises(psycopg.errors.UniqueViolation):
        connection.executemany(ADD, [*rows[:10], *rows])
    engine.rollback(connection)
    connection.executemany(ADD, [])
    connection.executemany(ADD, rows)
    assert connection.execute("SELECT count(*) FROM events WHERE audience LIKE '100%% 设%%'", {}).fetchall() == [
        (3000,)
    ]


def test_a_lost_connection_is_an_outage_and_the_next_transaction_has_a_new_one(engine, connection):
    for lose in (connection.execute, lambda statement, values: connection.executemany(statement, [values] * 3)):
        engine.begin_write(connection, [None])
        connection.execute(ADD, {"position": 1, "audience": "a"})
        with pytest.raises(psycopg.Error) as lost:
            lose("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(30)", {})
        assert engine.is_outage(lost.value)


def test_prepared_statements_are_bounded_and_outlive_a_borrowers_rollback(engine, connection, monkeypatch):
    monkeypatch.setattr(serving, "_MOST_PREPARED", 5)
    for number in [*range(20), 19]:
        engine.begin_read(connection)
        assert connection.execute(f"SELECT {number} + %(one)s", {"one": 1}).fetchall() == [(number + 1,)]
        for _ in range(7):
            [(prepared,)] = engine.as_dbapi(connection).execute("SELECT count(*) FROM pg_prepared_statements")
        assert prepared <= 6
        engine.as_dbapi(connection).execute("ROLLBACK")


def test_sends_go_on_while_the_index_is_written_but_an_erasure_waits(postgres, tmp_path, monkeypatch):
    settings = Settings(data=tmp_path, database_url=postgres.new_database(), admin_secret=SECRET)
    monkeypatch.delattr(indexing_job, "run")

    async def story(service, database):
        def call(caller, operation, **fields):
            return service.call(caller, operation, operation.parse(fields))

        def send(text):
            return call(sender, agent.SEND, recipient_ids=["owner"], subject="S", body={"text": text})

        def until_waiting(count):
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = %s"
            return asyncio.to_thread(wait_until, lambda: database.execute(waiting, own).fetchone() == (count,))

        own = database.execute("SELECT oid FROM pg_database WHERE datname = current_database()").fetchone()
        admin = await service.sign_ins.by_secret(SECRET)
        space_id = (await call(admin, owner.LIST_SPACES)).spaces[0].space_id
        created = await call(admin, owner.CREATE_AGENT, space_id=space_id, display_name="a", preset="teammate")
        sender = await service.authenticate(created.token)
        secret = await send("quokka")
        with database.transaction():
            # The batch is made, with the word in it, and then waits to go in.
            database.execute("LOCK search_mail")
            taking_in = asyncio.create_task(catching_up.catch_up(service.store, space_id))
            await until_waiting(1)
            await send("wombat")
            erasing = asyncio.create_task(
                call(admin, owner.ERASE, space_id=space_id, message_id=secret.message_id, reason="Test")
            )
            await until_waiting(2)
        await asyncio.gather(taking_in, erasing)
        await catching_up.catch_up(service.store, space_id)
        indexed = " ".join(text for (text,) in database.execute("SELECT in_order FROM search_mail"))
        assert ("quokka" in indexed, "wombat" in indexed) == (False, True)

    async def main():
        service = Service(settings)
        async with service.running(), asyncio.timeout(120):
            with psycopg.connect(settings.database_url, autocommit=True) as database:
                await story(service, database)

    asyncio.run(main())
    assert check(settings).faults == []
