"""Tokens that are bound to a machine's key."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "seats",
        sa.Column("token_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("key_digest", TEXT, nullable=False),
        sa.Column("joined_at", TEXT, nullable=False),
        sa.Column("last_address", TEXT),
        sa.PrimaryKeyConstraint("token_id", name=op.f("pk_seats")),
    )
