"""A rotated token can last until its successor is first used."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("replaces_id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
