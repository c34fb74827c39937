"""What SQLModel, Alembic and backups rely on from APSW, through our adapter."""

import apsw
import pytest
from sqlalchemy import Column, Integer, MetaData, Table, Text, bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError, OperationalError

from waypost.store.sqlite import driver

notes = Table("notes", MetaData(), Column("id", Integer, primary_key=True), Column("text", Text, unique=True))


@pytest.fixture
def connection():
    with driver.sqlalchemy_engine(lambda: driver.DbApiConnection(apsw.Connection(":memory:"))).connect() as connection:
        notes.create(connection)
        yield connection


def test_a_result_with_no_rows_still_names_its_columns(connection):
    result = connection.exec_driver_sql("SELECT * FROM notes")
    assert (list(result.keys()), result.all()) == (["id", "text"], [])


def test_writes_are_counted_and_new_keys_reported(connection):
    assert connection.execute(insert(notes), [{"text": "a"}, {"text": "b"}]).rowcount == 2
    assert connection.execute(insert(notes), {"text": "c"}).inserted_primary_key == (3,)
    rename = update(notes).where(notes.c.text == bindparam("old")).values(text=bindparam("new"))
    assert connection.execute(rename, [{"old": "a", "new": "A"}, {"old": "absent", "new": "B"}]).rowcount == 1
    cleared = connection.execute(update(notes).values(text=None).returning(notes.c.id))
    assert (sorted(cleared.scalars()), cleared.rowcount) == ([1, 2, 3], 3)


def test_a_result_can_be_streamed_and_left_unfinished(connection):
    connection.execute(insert(notes), [{"text": str(number)} for number in range(5)])
    with connection.execute(select(notes.c.id).order_by(notes.c.id).execution_options(yield_per=2)) as rows:
        assert next(rows.partitions()) == [(1,), (2,)]
    notes.drop(connection)


def test_faults_come_as_sqlalchemy_names_them(connection):
    with pytest.raises(IntegrityError, match="UNIQUE"):
        connection.execute(insert(notes), [{"text": "twin"}] * 2)
    with pytest.raises(OperationalError, match="no such table"):
        connection.exec_driver_sql("SELECT * FROM absent")
