"""Pruning: what outlasts deleted rows, and a way from a receipt or a revision to its feed items."""

import sqlalchemy as sa
from alembic import op

from waypost.store.sqlite.packing import PackedId

revision = "0022"
down_revision = "0021"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "feed_gaps",
        sa.Column("space_number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("item_count", INTEGER, autoincrement=False, nullable=False),
        sa.Column("last_position", INTEGER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("space_number", name=op.f("pk_feed_gaps")),
    )
    op.create_table(
        "pruned_keys",
        sa.Column("space_number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("key", sa.LargeBinary(), autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("submission_id", TEXT.with_variant(PackedId(), "sqlite"), nullable=False),
        sa.Column("milliseconds", INTEGER, autoincrement=False, nullable=False),
        sa.Column("thread_id", TEXT),
        sa.Column("error_code", TEXT),
        sa.PrimaryKeyConstraint("space_number", "key", name=op.f("pk_pruned_keys")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "thread_starts",
        sa.Column("thread_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("member_ids", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("thread_id", name=op.f("pk_thread_starts")),
    )
    op.create_table(
        "housekeeping",
        sa.Column("space_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("daily_older_than_seconds", INTEGER),
        sa.Column("daily_files_only", sa.Boolean(), nullable=False),
        sa.Column("daily_due_at", TEXT),
        sa.Column("last_run", TEXT),
        sa.Column("room", TEXT),
        sa.PrimaryKeyConstraint("space_id", name=op.f("pk_housekeeping")),
    )
    op.add_column("collections", sa.Column("oldest_revision", INTEGER, server_default=sa.text("1"), nullable=False))
    op.create_index("feed_events_by_resource", "feed_events", ["resource_id", "resource_version"])
