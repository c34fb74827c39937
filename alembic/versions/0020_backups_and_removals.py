"""The record of backups, retired Actors, removals that are under way, and an index for erasing stored answers."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "backups",
        sa.Column("backup_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("host", TEXT, nullable=False),
        sa.Column("started_at", TEXT, nullable=False),
        sa.Column("taken_at", TEXT),
        sa.Column("finished_at", TEXT),
        sa.Column("is_daily", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("verified_at", TEXT),
        sa.PrimaryKeyConstraint("backup_id", name=op.f("pk_backups")),
    )
    op.create_table(
        "removals",
        sa.Column("removed_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("space_number", INTEGER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("removed_id", name=op.f("pk_removals")),
    )
    op.add_column("actors", sa.Column("retired_at", TEXT))
    may_quote = sa.text("operation NOT IN ('message.send', 'receipt.ack')")
    op.create_index(
        "submissions_by_resource", "submissions", ["resource_id"], sqlite_where=may_quote, postgresql_where=may_quote
    )
