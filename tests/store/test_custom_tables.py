"""Tables that a page's authors add: reached with a Session, migrated apart from Waypost's, and kept by backups."""

import asyncio
import enum
import json
import shutil
import subprocess
import sys
import threading
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
import sqlalchemy
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import JSON, Column, MetaData, Table, Text
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.orm import registry
from sqlmodel import Field, Relationship, SQLModel, func, select, text

from tests.support.data import Place
from waypost.contract.errors import WaypostError
from waypost.contract.invitations.inviting import Accept
from waypost.contract.operations import invitations, owner
from waypost.maintenance.backup import back_up
from waypost.maintenance.check import check
from waypost.maintenance.restore import restore
from waypost.service import Service
from waypost.settings import Settings, SetupError
from waypost.store import backup_file, migrations
from waypost.store.opening import open_database

SCRIPT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = {revision!r}, {after!r}


def upgrade():
    {step}
"""
CREATE_NOTES = """op.create_table(
        "custom_notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("title", sa.String(), unique=True),
        sa.Column("parent_id", sa.Integer(), sa.ForeignKey("custom_notes.id")),
        sa.Column("ratio", sa.Float()),
        sa.Column("price", sa.Numeric(8, 2)),
        sa.Column("is_done", sa.Boolean()),
        sa.Column("moment", sa.DateTime(timezone=True)),
        sa.Column("day", sa.Date()),
        sa.Column("hour", sa.Time()),
        sa.Column("span", sa.Interval()),
        sa.Column("key", sa.Uuid()),
        sa.Column("content", sa.LargeBinary()),
        sa.Column("mood", sa.Enum("GLAD", name="mood")),
        sa.Column("details", sa.JSON()),
        sa.Column("title_length", sa.Integer(), sa.Computed("length(title)", persisted=True)),
    )
    op.execute("INSERT INTO custom_notes (title) VALUES ('From the migration')")"""


class Apart(SQLModel, registry=registry(metadata=MetaData())):
    """Keeps this table out of the other tests' sight."""


class Mood(enum.Enum):
    GLAD = 1


class Note(Apart, table=True):
    __tablename__ = "custom_notes"

    id: int | None = Field(default=None, primary_key=True)
    title: str
    parent_id: int | None = Field(default=None, foreign_key="custom_notes.id")
    ratio: float | None = None
    price: Decimal | None = Field(default=None, max_digits=8, decimal_places=2)
    is_done: bool | None = None
    moment: datetime | None = None
    day: date | None = None
    hour: time | None = None
    span: timedelta | None = None
    key: uuid.UUID | None = None
    content: bytes | None = None
    mood: Mood | None = None
    details: dict | None = Field(default=None, sa_type=JSON(none_as_null=True))
    children: list["Note"] = Relationship()


EVERY_TYPE = {
    "title": "Every type",
    "ratio": 0.1,
    "price": Decimal("12.50"),
    "is_done": True,
    "moment": datetime(2026, 3, 4, 5, 6, 7, 890, UTC),
    "day": date(2026, 3, 4),
    "hour": time(23, 59),
    "span": timedelta(days=2, microseconds=3),
    "key": uuid.UUID(int=7),
    "content": b"\x00\xff",
    "mood": Mood.GLAD,
    "details": {"list": [1, "二", None]},
}


@pytest.fixture
def add_migration(monkeypatch, tmp_path):
    """To a copy of the scripts, which begins with the custom table's first migration."""
    scripts = shutil.copytree(migrations.SCRIPTS, tmp_path / "scripts", ignore=shutil.ignore_patterns("custom"))
    (scripts / "custom").mkdir()
    monkeypatch.setattr(migrations, "SCRIPTS", scripts)

    def add(revision, step, custom=True):
        after = next(iter(migrations.known_revisions(custom=custom)), None)
        path = scripts / ("custom" if custom else "versions") / f"{revision}.py"
        path.write_text(SCRIPT.format(revision=revision, after=after, step=step))
        return path

    add("notes", CREATE_NOTES)
    return add


@pytest.fixture
def settings(add_migration, new_store, tmp_path):
    return Settings(data=tmp_path / "data", database_url=new_store().get("database_url"))


class Page:
    """What a state class has: a sign-in, a Space, and the two ways to its tables."""

    def __init__(self, service, admin, space_id):
        self.service, self.admin, self.space_id = service, admin, space_id

    async def read(self, work):
        return await self.service.custom_tables.read(self.admin, self.space_id, "owner", work)

    async def write(self, work):
        return await self.service.custom_tables.write(self.admin, self.space_id, "owner", work)

    async def titles(self):
        return await self.read(lambda session: session.exec(select(Note.title).order_by(Note.id)).all())


def serve(settings, story):
    async def run():
        service = Service(settings)
        async with service.running():
            admin = await service.sign_ins.by_secret((settings.data / "admin-secret").read_text().strip())
            spaces = await service.call(admin, owner.LIST_SPACES, owner.LIST_SPACES.parse({}))
            return await story(Page(service, admin, spaces.spaces[0].space_id))

    return asyncio.run(run())


def sql(settings, statement):
    return Place(settings.data, database_url=settings.database_url).sql(statement)


@pytest.mark.both_engines
def test_a_session_commits_rolls_back_and_follows_relationships_as_usual(settings):
    def work(session):
        session.add(parent := Note(title="Parent", ratio=0.5, children=[Note(title="Child", ratio=1)]))
        session.commit()
        session.add(Note(title="Parent"))
        with pytest.raises(IntegrityError):
            session.commit()
        session.rollback()
        session.refresh(parent)
        session.add(Note(title="Committed on return"))
        return parent

    def failing(session):
        session.add(Note(title="Undone"))
        session.commit()
        raise ZeroDivisionError

    async def story(page):
        parent = await page.write(work)
        with pytest.raises(ZeroDivisionError):
            await page.write(failing)
        assert await page.titles() == ["From the migration", "Parent", "Child", "Committed on return"]
        assert await page.read(lambda session: session.get(Note, parent.id).children[0].title) == "Child"
        assert await page.read(lambda session: session.exec(select(func.avg(Note.id))).one()) > 2

    serve(settings, story)


def test_a_person_reaches_the_tables_only_with_the_pages_role_in_that_space(settings):
    async def story(page):
        service, invite = page.service, invitations.INVITE_PERSON
        code = (await service.call(page.admin, invite, invite.parse({"space_id": page.space_id, "name": "dana"}))).code
        dana = (
            await service.sign_ins.start_by_invitation(Accept(code=code, name="dana", password="12345678"), "")
        ).admin
        tables = service.custom_tables
        for way_in in (tables.read, tables.write):
            assert await way_in(dana, page.space_id, "member", lambda _: "reached") == "reached"
            with pytest.raises(WaypostError, match="Only an owner"):
                await way_in(dana, page.space_id, "owner", lambda _: None)
            with pytest.raises(WaypostError, match="Space"):
                await way_in(dana, "spc_another", "member", lambda _: None)

    serve(settings, story)


@pytest.mark.both_engines
def test_a_write_inside_a_read_fails_and_says_why(settings):
    async def story(page):
        for work in (
            lambda session: session.add(Note(title="Lost")),
            lambda s: s.exec(text("DELETE FROM custom_notes")),
        ):
            with pytest.raises(DBAPIError, match=r"read-?only"):
                await page.read(work)
        assert await page.titles() == ["From the migration"]

    serve(settings, story)


@pytest.mark.both_engines
def test_a_write_leaves_the_loop_free_and_outlives_the_faults_of_those_queued_with_it(settings):
    began, may_end = threading.Event(), threading.Event()

    def slow(session):
        began.set()
        assert may_end.wait(30)

    async def story(page):
        first = asyncio.ensure_future(page.write(slow))
        await asyncio.to_thread(began.wait)
        assert await page.titles() == ["From the migration"]
        notes = [Note(title=str(number)) for number in range(3)]
        works = [work for note in notes for work in (lambda session, note=note: session.add(note), lambda _: 1 / 0)]
        queued = asyncio.gather(*map(page.write, works), return_exceptions=True)
        await asyncio.sleep(0)
        may_end.set()
        await first
        assert [type(outcome) for outcome in await queued] == [type(None), ZeroDivisionError] * 3
        assert await page.titles() == ["From the migration", "0", "1", "2"]

    serve(settings, story)


def test_an_ended_sign_in_reaches_no_custom_table(settings):
    async def story(page):
        (settings.data / "admin-secret").write_text("another-secret-of-thirty-two-characters")
        for use in (page.read, page.write):
            with pytest.raises(WaypostError) as refusal:
                await use(lambda _: pytest.fail("It ran"))
            assert refusal.value.code == "UNAUTHENTICATED"

    serve(settings, story)


@pytest.mark.both_engines
def test_every_type_survives_a_backup_restored_on_either_engine_and_later_migrations(
    settings, add_migration, new_store, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGTZ", "Asia/Shanghai")

    def fill(session):
        session.add(Note(**EVERY_TYPE, children=[session.get(Note, 1)]))

    def read_and_add(session):
        note = session.exec(select(Note).where(Note.key == EVERY_TYPE["key"])).one()
        assert note.model_dump(include=set(EVERY_TYPE)) == EVERY_TYPE
        assert session.exec(select(Note.parent_id).where(Note.details == None)).first() == note.id  # noqa: E711
        session.add(Note(title=uuid.uuid4().hex))

    serve(settings, lambda page: page.write(fill))
    # From this engine to SQLite, and back.
    for number, url in enumerate([None, new_store().get("database_url")]):
        back_up(settings, tmp_path / "backup")
        add_migration(f"ours{number}", f"op.add_column('custom_notes', sa.Column('extra{number}', sa.Text()))")
        add_migration(f"waypost{number}", f"op.create_table('notes{number}', sa.Column('id', sa.Text()))", custom=False)
        old, settings = settings, Settings(data=tmp_path / f"restored{number}", database_url=url)
        restore(settings, tmp_path / "backup", keep_tokens=True)
        for store in (old, settings):
            serve(store, lambda page: page.write(read_and_add))
            assert sql(store, f"SELECT count(extra{number}), min(title_length) FROM custom_notes") == [(0, 10)]
            assert check(store).faults == []


def test_a_waypost_without_the_migrations_keeps_the_table_but_does_not_restore_it_away(settings, tmp_path):
    serve(settings, Page.titles)
    shutil.rmtree(migrations.SCRIPTS / "custom")
    assert serve(settings, Page.titles) == ["From the migration"]
    assert back_up(settings, tmp_path / "backup").manifest.rows["custom_notes"] == 1
    with pytest.raises(SetupError, match="holds custom tables"):
        restore(Settings(data=tmp_path / "new"), tmp_path / "backup", keep_tokens=True)


@pytest.mark.both_engines
def test_a_migration_that_could_collide_with_a_later_waypost_is_refused(settings, add_migration):
    serve(settings, Page.titles)
    for step, advice in {
        "op.create_table('pets', sa.Column('id', sa.Text()))": "as custom_pets",
        "op.create_index('by_day', 'custom_notes', ['day'])": "as custom_by_day",
        "op.create_table('custom_x', sa.Column('id', sa.Text(), sa.ForeignKey('spaces.space_id')))": "plain column",
    }.items():
        script = add_migration("careless", step)
        with pytest.raises(SetupError, match=advice):
            serve(settings, Page.titles)
        script.unlink()
        assert sql(settings, "SELECT * FROM custom_alembic_version") == [("notes",)]


def test_a_custom_history_that_has_forked_or_gone_back_is_refused(settings, add_migration):
    second = add_migration("second", "pass")
    serve(settings, Page.titles)
    rival = second.with_name("rival.py")
    rival.write_text(second.read_text().replace("'second'", "'rival'"))
    with pytest.raises(SetupError, match="rival and second"):
        serve(settings, Page.titles)
    second.unlink()
    with pytest.raises(SetupError, match="custom migration second"):
        serve(settings, Page.titles)
    rival.with_name("notes.py").unlink()
    with pytest.warns(UserWarning, match="not present"), pytest.raises(SetupError, match="follows 'notes'"):
        serve(settings, Page.titles)


WRITE_MIGRATION = """
import enum, pathlib, runpy
from datetime import date
from decimal import Decimal
from sqlmodel import Field, SQLModel
import waypost.custom
from waypost.store import migrations

migrations.SCRIPTS = pathlib.Path({scripts!r})
Size = enum.Enum("Size", "SMALL LARGE")

class Estimate(SQLModel, table=True):
    __tablename__ = "custom_estimates"
    id: int = Field(primary_key=True)
    {fields}

runpy.run_module("waypost.custom", run_name="__main__")
"""


@pytest.fixture
def write_migration(add_migration):
    """Runs the manual's command with these fields added to a table that holds one row."""
    (migrations.SCRIPTS / "custom/notes.py").unlink()
    create = "op.create_table('custom_estimates', sa.Column('id', sa.Integer(), primary_key=True))"
    add_migration("estimates", f"{create}; op.execute('INSERT INTO custom_estimates VALUES (1)')")

    def write(*fields, flags=()):
        program = WRITE_MIGRATION.format(scripts=str(migrations.SCRIPTS), fields="; ".join(fields))
        return subprocess.run([sys.executable, "-c", program, "Change", *flags], capture_output=True, text=True)

    return write


@pytest.mark.both_engines
def test_stored_rows_get_the_default_of_a_column_that_is_added(settings, write_migration):
    defaults = {"int": 0, "float": 0.5, "bool": False, "str": "it's 100% :done", "Decimal": Decimal("1.5")}
    fields = [f"a_{kind.lower()}: {kind} = {default!r}" for kind, default in defaults.items()]
    written = write_migration(*fields, "size: Size = Size.LARGE", "day: date | None = None")
    assert written.returncode == 0, written.stderr
    query = text("SELECT a_int, a_float, a_bool, a_str, a_decimal, size, day FROM custom_estimates")
    row = serve(settings, lambda page: page.read(lambda session: session.exec(query).one()))
    assert tuple(row) == (*defaults.values(), "LARGE", None)


def test_no_migration_is_written_that_would_leave_stored_rows_without_a_value(write_migration):
    refused = write_migration("day: date")
    assert refused.returncode == 1
    assert "custom_estimates need a value for `day`" in refused.stderr
    assert migrations.known_revisions(custom=True) == ["estimates"]


def test_an_empty_migration_is_written_only_on_request(write_migration):
    assert "nothing was written" in write_migration().stdout
    assert migrations.known_revisions(custom=True) == ["estimates"]
    write_migration(flags=["--empty"])
    assert len(migrations.known_revisions(custom=True)) == 2


def test_a_migration_that_would_delete_a_renamed_column_says_so(write_migration):
    assert "deletes" not in write_migration("hours: int = 0").stdout
    assert "deletes custom_estimates.hours" in write_migration("effort: int = 0").stdout


def test_the_log_names_a_column_whose_migration_was_forgotten(settings, add_migration, monkeypatch, caplog):
    monkeypatch.setattr(migrations, "metadata", declared := MetaData())
    Table("custom_notes", declared, Column("title", Text), Column("priority", Text))
    serve(settings, Page.titles)
    assert "No migration has given custom_notes its priority." in caplog.text
    caplog.clear()
    add_migration("priority", "op.add_column('custom_notes', sa.Column('priority', sa.Text()))")
    serve(settings, Page.titles)
    assert "No migration" not in caplog.text


# Waypost has since taken this table's name, and may have taken the revision's.
CREATE_UNDER_FIRST_RELEASE = """op.create_table(
        "drafts", sa.Column("title", sa.Text()), sa.Column("space_id", sa.Text()),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.space_id"], name="fk_drafts_space_id"),
    )"""
RENAME = """with op.batch_alter_table("drafts") as table:
        table.drop_constraint("fk_drafts_space_id")
    op.rename_table("drafts", "custom_drafts")"""


@pytest.mark.both_engines
@pytest.mark.parametrize("own", ["0002", "5f3c9a"])
def test_a_table_that_a_team_added_to_the_first_release_is_kept(settings, add_migration, own):
    (migrations.SCRIPTS / "custom/notes.py").unlink()
    settings.data.mkdir()
    upkeep = open_database(settings, exclusive=True)
    with closing(upkeep.engine), upkeep.overhaul() as connection:
        migrations.migrate(connection, "0001")
        exec(CREATE_UNDER_FIRST_RELEASE, {"sa": sqlalchemy, "op": Operations(MigrationContext.configure(connection))})
        connection.exec_driver_sql("INSERT INTO drafts (title) VALUES ('Kept')")
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{own}'")

    def titles(page):
        return page.read(lambda session: session.exec(text("SELECT title FROM custom_drafts")).all())

    with pytest.raises(SetupError, match=f"your own migration {own}"):
        serve(settings, titles)
    add_migration(own, CREATE_UNDER_FIRST_RELEASE)
    add_migration("rename", RENAME)
    for _ in range(2):
        assert serve(settings, titles) == [("Kept",)]
    assert sql(settings, "SELECT count(replaced_by_id) FROM blobs") == [(0,)]
    assert check(settings).faults == []


def test_a_backup_with_such_a_table_is_not_restored_without_it(tmp_path):
    manifest = json.dumps({"schema_revision": "0002", "created_at": "", "rows": {"reminders": 1}}).encode()
    with backup_file.writing(tmp_path / "backup", None) as add:
        add("manifest.json", len(manifest), [manifest])
    with pytest.raises(SetupError, match="your own migration 0002"):
        restore(Settings(data=tmp_path / "data"), tmp_path / "backup", keep_tokens=True)
