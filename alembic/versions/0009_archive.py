"""A person's mail is in her inbox until she archives it."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("obligations", sa.Column("in_inbox", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("obligations", sa.Column("archive_id", TEXT))
    op.add_column("obligations", sa.Column("archived_unseen", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE obligations SET in_inbox = true WHERE recipient_id IN (SELECT owner_id FROM spaces)")
    for name, columns, condition in (
        ("in_inbox", "recipient_id position in_inbox", "in_inbox"),
        ("archived", "recipient_id position", "archive_id IS NOT NULL"),
        ("by_archive", "archive_id position", "archive_id IS NOT NULL"),
    ):
        only = sa.text(condition)
        op.create_index(f"obligations_{name}", "obligations", columns.split(), sqlite_where=only, postgresql_where=only)
