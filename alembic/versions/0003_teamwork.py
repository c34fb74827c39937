"""Groups, claims, dependencies, reservations and backlog moves in steps. Every Space gets an empty team."""

import itertools
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
IS_PENDING = "status IN ('unclaimed', 'blocked', 'stalled', 'submitted')"


def upgrade() -> None:
    add_columns()
    create_tables()
    fill_columns()
    create_indexes()
    create_teams()


def add_columns() -> None:
    optional: dict[str, dict[str, Any]] = {
        "spaces": {"team_id": TEXT},
        "actors": {"sends_counted_after": INTEGER, "last_read_at": TEXT, "kept_from_team_at": TEXT},
        "messages": {"addressed_ids": TEXT, "quoted_id": TEXT, "note": TEXT},
        "obligations": {
            "ended_at": TEXT,
            "ended_position": INTEGER,
            "origin_id": TEXT,
            "successor_id": TEXT,
            "group_id": TEXT,
            "claimed_at": TEXT,
            "lease_seconds": INTEGER,
            "timer_at": TEXT,
            "holder_called_at": TEXT,
            "last_holder_id": TEXT,
            "offered_ids": TEXT,
        },
    }
    for table, columns in optional.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    for name in ("out_of_unread", "needs_acceptance"):
        op.add_column("obligations", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("obligations", sa.Column("lapses", INTEGER, nullable=False, server_default=sa.text("0")))


def create_tables() -> None:
    def create(name: str, key: dict[str, Any], others: dict[str, Any], optional: str = "", **options: Any) -> None:
        columns = [sa.Column(each, kind, nullable=each in optional.split()) for each, kind in (key | others).items()]
        op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{name}")), **options)

    def texts(names: str) -> dict[str, Any]:
        return dict.fromkeys(names.split(), TEXT)

    create("group_members", texts("group_id actor_id"), {}, sqlite_with_rowid=False)
    create("free_task_counts", texts("group_id asker_id"), {"total": INTEGER}, sqlite_with_rowid=False)
    create("task_dependencies", {"position": INTEGER, "needed_id": TEXT}, {}, sqlite_with_rowid=False)
    create("message_readers", {"position": INTEGER, "reader_id": TEXT}, {}, sqlite_with_rowid=False)
    create("withheld_messages", {"actor_id": TEXT, "position": INTEGER}, {}, sqlite_with_rowid=False)
    create("dependants_reviews", texts("needed_id"), texts("space_id told_ids") | {"reached_position": INTEGER})
    create("task_notes", {"position": INTEGER, "note_id": TEXT}, texts("obligation_id actor_id text created_at"))
    create(
        "reservations",
        texts("space_id path project"),
        texts("actor_id note obligation_id created_at asked_at ends_at")
        | {"is_folder": sa.Boolean(), "lease_seconds": INTEGER},
        optional="note obligation_id",
    )
    create(
        "backlog_moves",
        texts("move_id"),
        texts("space_id former_id successor_id moved finished_at") | {"through_position": INTEGER},
        optional="finished_at",
    )


def fill_columns() -> None:
    # What was moved to a successor no longer counts as its former recipient's unread mail.
    op.execute("""
        UPDATE actors SET unread_count = unread_count - (
            SELECT count(*) FROM obligations
            WHERE recipient_id = actors.actor_id AND progress < 3 AND status = 'moved'
        )
    """)
    op.execute("""
        UPDATE obligations SET out_of_unread = true, unseen_by_owner = false, successor_id = (
            SELECT copy.obligation_id FROM messages JOIN obligations AS copy ON copy.position = messages.position
            WHERE messages.message_id = obligations.closed_by_message_id
        ) WHERE status = 'moved'
    """)
    op.execute("""
        UPDATE obligations SET (ended_at, ended_position) = (
            SELECT committed_at, position FROM messages WHERE message_id = obligations.closed_by_message_id
        ) WHERE expect = 'result' AND status IN ('closed', 'declined', 'failed', 'cancelled')
    """)
    op.execute("""
        UPDATE actors SET last_read_at = (
            SELECT max(updated_at) FROM receipts
            WHERE actor_id = actors.actor_id AND stage <> 'received' AND substr(item_id, 1, 4) = 'msg_'
        )
    """)


def create_indexes() -> None:
    def create(name: str, table: str, columns: str, condition: str | None = None) -> None:
        only = {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)} if condition else {}
        op.create_index(name, table, columns.split(), **only)

    op.drop_index("obligations_unread", "obligations")
    for name, columns, condition in (
        ("unread", "recipient_id position progress out_of_unread", "progress < 3 AND NOT out_of_unread"),
        ("by_asker", "asker_id position", "expect <> 'nothing'"),
        ("pending_for", "recipient_id status position", IS_PENDING),
        ("pending_to", "asker_id position", IS_PENDING),
        ("free", "recipient_id asker_id position", "status = 'unclaimed'"),
        ("leased", "recipient_id position", "lease_seconds IS NOT NULL"),
        ("by_timer", "timer_at", "timer_at IS NOT NULL"),
        (
            "on_board",
            "status position expect",
            "expect = 'result' AND status IN ('open', 'unclaimed', 'blocked', 'stalled', 'submitted')",
        ),
        ("done", "ended_position ended_at", "ended_position IS NOT NULL"),
    ):
        create(f"obligations_{name}", "obligations", columns, condition)
    create("messages_by_quoted", "messages", "quoted_id", "quoted_id IS NOT NULL")
    create("group_members_by_actor", "group_members", "actor_id group_id")
    create("task_dependencies_by_need", "task_dependencies", "needed_id position")
    create("message_readers_by_reader", "message_readers", "reader_id position")
    create("task_notes_by_obligation", "task_notes", "obligation_id note_id")
    create("reservations_by_actor", "reservations", "actor_id")
    create("reservations_by_task", "reservations", "obligation_id")
    create("reservations_by_end", "reservations", "ends_at")


def create_teams() -> None:
    """An Actor that is already called `team` keeps that handle, and the team takes the next that is free."""
    connection = op.get_bind()
    find = sa.text("SELECT 1 FROM actors WHERE space_id = :space_id AND handle_key = :handle")
    insert = sa.text("""
        INSERT INTO actors (
            actor_id, space_id, kind, handle, handle_key, display_name, description,
            disabled, unread_count, owed_count, created_at
        ) VALUES (
            :team_id, :space_id, 'group', :handle, :handle, :handle, 'Everyone who works together here',
            false, 0, 0, :created_at
        )
    """)
    for space_id, created_at in connection.execute(sa.text("SELECT space_id, created_at FROM spaces")).all():
        handles = itertools.chain(("team", "everyone", "all"), (f"team-{number}" for number in itertools.count(2)))
        handle = next(
            each for each in handles if not connection.execute(find, {"space_id": space_id, "handle": each}).first()
        )
        ids = {"space_id": space_id, "team_id": f"act_{space_id.partition('_')[2]}"}
        connection.execute(insert, ids | {"handle": handle, "created_at": created_at})
        connection.execute(sa.text("UPDATE spaces SET team_id = :team_id WHERE space_id = :space_id"), ids)
