"""Linked servers' handles, and the mail that has crossed."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "outsiders",
        sa.Column("actor_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("link_id", TEXT, nullable=False),
        sa.Column("handle", TEXT, nullable=False),
        sa.Column("handle_key", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("actor_id", name=op.f("pk_outsiders")),
    )
    op.create_index("outsiders_by_handle", "outsiders", ["link_id", "handle_key"], unique=True)
    op.create_table(
        "crossed_messages",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("link_id", TEXT, nullable=False),
        sa.Column("crossing_id", TEXT, nullable=False),
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("came_in", sa.Boolean(), nullable=False),
        sa.Column("speaker_id", TEXT),
        sa.PrimaryKeyConstraint("position", "link_id", name=op.f("pk_crossed_messages")),
        sqlite_with_rowid=False,
    )
    op.create_index("crossed_messages_by_id", "crossed_messages", ["link_id", "crossing_id"], unique=True)
    op.create_index("crossed_messages_by_thread", "crossed_messages", ["thread_id", "link_id", "position"])
    op.create_index("crossed_messages_by_way", "crossed_messages", ["link_id", "came_in", "position"])
    op.create_table(
        "crossed_addresses",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("obligation_id", TEXT, nullable=False),
        sa.Column("shared_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position", "obligation_id", "shared_id", name=op.f("pk_crossed_addresses")),
        sqlite_with_rowid=False,
    )
