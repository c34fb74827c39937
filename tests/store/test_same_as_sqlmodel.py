"""A Transaction runs statements straight on the driver. Whatever it accepts must come out as a Session gives it."""

import enum
import itertools
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from sqlalchemy import JSON, Column, MetaData, Text, TypeDecorator, bindparam, func, insert, text, tuple_, update
from sqlalchemy.exc import MultipleResultsFound, NoResultFound
from sqlalchemy.orm import registry
from sqlmodel import Field, Relationship, Session, SQLModel, select

from waypost.settings import Settings
from waypost.store.opening import open_database
from waypost.store.tables.base import table_of

pytestmark = pytest.mark.both_engines
MOMENT = datetime(2026, 3, 4, 5, 6, 7, 890, UTC)
serials = itertools.count(1)


class Apart(SQLModel, registry=registry(metadata=MetaData())):
    """Keeps these tables out of Waypost's schema."""


class Reversed(TypeDecorator):
    impl, cache_ok = Text, True

    def process_bind_param(self, value, dialect):
        return value and value[::-1]

    process_result_value = process_bind_param


class Colour(enum.Enum):
    RED = "r"
    BLUE = "b"


class Sample(Apart, table=True):
    id: int | None = Field(default=None, primary_key=True)
    name: str
    ratio: float = 0.5
    flag: bool = False
    secret: str | None = Field(default=None, sa_type=Reversed)
    moment: datetime | None = None
    day: date | None = None
    span: timedelta | None = None
    colour: Colour = Colour.RED
    key: uuid.UUID | None = None
    content: bytes | None = None
    details: dict = Field(default_factory=dict, sa_column=Column(JSON))
    serial: int = Field(default_factory=lambda: next(serials))
    from_server: str | None = Field(default=None, sa_column_kwargs={"server_default": text("'the server'")})
    edited: str | None = Field(default=None, sa_column_kwargs={"onupdate": lambda: "yes"})


samples = table_of(Sample)
FULL = {
    "name": "full",
    "ratio": 0.1,
    "flag": True,
    "secret": "hunter2",
    "moment": MOMENT,
    "day": MOMENT.date(),
    "span": timedelta(hours=30),
    "colour": Colour.BLUE,
    "key": uuid.UUID(int=7),
    "content": b"\x00\xff",
    "details": {"list": [1, "二"]},
    "from_server": "the caller",
}


@pytest.fixture
def both(new_store, tmp_path):
    """A Transaction and a Session, on one connection."""
    settings = Settings(data=tmp_path, database_url=new_store().get("database_url"))
    upkeep = open_database(settings, exclusive=True)
    with closing(upkeep.engine), upkeep.overhaul() as connection, Session(connection) as session:
        samples.create(connection)
        yield upkeep.transaction(connection, settings), session


def typed(values):
    return {name: (type(value), value) for name, value in values.items() if name not in ("id", "serial")}


@pytest.mark.parametrize("values", [FULL, {"name": "defaults"}], ids=["given", "defaults"])
def test_a_row_is_stored_and_read_as_a_session_does_it(both, values):
    tx, session = both
    tx.insert(Sample, **values)
    session.add(Sample(**values))
    session.flush()
    session.expire_all()
    ours, theirs = tx.rows(select(samples).order_by(samples.c.id))
    expected = typed(session.get(Sample, theirs.id).model_dump())
    assert typed(ours._asdict()) == typed(theirs._asdict()) == expected
    assert typed(session.get(Sample, ours.id).model_dump()) == expected
    assert {name: getattr(ours, name) for name in values} == values


def test_a_type_decorator_converts_what_is_stored_and_what_is_looked_for(both):
    tx, session = both
    tx.insert(Sample, **FULL)
    assert session.scalar(text("SELECT secret FROM sample")) == "2retnuh"
    assert tx.one(Sample, secret="hunter2", flag=True, moment=MOMENT).name == "full"
    assert tx.scalars(select(Sample.secret)) == ["hunter2"]
    assert tx.scalar(select(Sample.flag)) is True


def test_defaults_are_made_for_each_row_however_it_is_written(both):
    tx, _ = both
    tx.insert_many(Sample, [{"name": "a"}, {"name": "b"}, {"name": "c", "secret": "only here"}])
    tx.run(insert(samples).values(name=bindparam("name")).inline(), name="d")
    tx.update(Sample, {"name": "b"}, ratio=2.0)
    rows = tx.rows(select(samples).order_by(samples.c.id))
    assert [row.serial - rows[0].serial for row in rows] == [0, 1, 2, 3]
    assert [(row.ratio, row.secret, row.edited) for row in rows] == [
        (0.5, None, None),
        (2.0, None, "yes"),
        (0.5, "only here", None),
        (0.5, None, None),
    ]


def test_in_takes_a_list_as_a_session_does(both):
    tx, session = both
    tx.insert_many(Sample, [FULL, {"name": "plain", "secret": "other"}, {"name": "null"}])
    for condition, values, expected in [
        (samples.c.name.in_(["plain", "absent"]), {}, ["plain"]),
        (samples.c.name.in_([]), {}, []),
        (samples.c.secret.not_in(["hunter2"]), {}, ["plain"]),
        (samples.c.secret.not_in([]), {}, ["full", "plain", "null"]),
        (samples.c.colour.in_([Colour.BLUE]) & samples.c.moment.in_([MOMENT]), {}, ["full"]),
        (samples.c.secret.in_(bindparam("wanted")), {"wanted": ("hunter2", "other")}, ["full", "plain"]),
    ]:
        query = select(samples.c.name).where(condition).order_by(samples.c.id)
        assert tx.scalars(query, **values) == session.exec(query, params=values).all() == expected


def test_none_finds_null(both):
    tx, _ = both
    tx.insert_many(Sample, [FULL, {"name": "null"}])
    assert tx.one(Sample, secret=None).name == "null"
    assert tx.update(Sample, {"secret": None}, flag=True) == tx.delete(Sample, secret=None) == 1


def test_several_rows_where_one_is_expected_are_a_fault(both):
    tx, _ = both
    tx.insert_many(Sample, [{"name": "twin"}, {"name": "twin"}])
    for take in (tx.row, tx.scalar):
        with pytest.raises(MultipleResultsFound):
            take(select(samples))
    for take in (tx.get, tx.one):
        with pytest.raises(MultipleResultsFound):
            take(Sample, name="twin")
    with pytest.raises(NoResultFound):
        tx.one(Sample, name="absent")


def test_a_statement_that_returns_rows_counts_as_a_write(both):
    tx, _ = both
    tx.insert(Sample, name="a")
    before = tx.writes
    assert tx.row(update(samples).values(flag=True).returning(samples.c.flag)).flag is True
    assert tx.writes > before


def test_a_statement_that_would_differ_is_refused(both):
    tx, _ = both
    with pytest.raises(TypeError, match="list of tuples"):
        tx.rows(select(samples).where(tuple_(samples.c.id, samples.c.name).in_([(1, "a")])))
    with pytest.raises(TypeError, match="Decimals"):
        tx.rows(select(func.count() / 2))


def test_a_table_that_would_differ_is_refused_at_import():
    class Priced(Apart, table=True):
        price: Decimal = Field(primary_key=True)

    class Renamed(Apart, table=True):
        key: int = Field(sa_column=Column("other", Text, primary_key=True))

    class Related(Apart, table=True):
        sample_id: int = Field(primary_key=True, foreign_key="sample.id")
        sample: Sample = Relationship()

    for model, reason in ((Priced, "is a decimal"), (Renamed, "same name"), (Related, "Relationship")):
        with pytest.raises(TypeError, match=reason):
            table_of(model)
