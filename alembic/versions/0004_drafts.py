"""A large memory revision is written in steps, as a draft."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "drafts",
        sa.Column("collection_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("draft_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("file_prefix", TEXT, nullable=False),
        sa.Column("touched_at", TEXT, nullable=False),
        sa.Column("abandoned", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", name=op.f("pk_drafts")),
    )
    op.create_index("drafts_by_files", "drafts", ["file_prefix"])
