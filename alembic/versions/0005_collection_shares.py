"""The owner shares a Collection with an Actor or a group."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "collection_shares",
        sa.Column("collection_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("actor_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("can_write", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "actor_id", name=op.f("pk_collection_shares")),
    )
    op.create_index("collection_shares_by_actor", "collection_shares", ["actor_id", "collection_id"])
