"""An upload can be replaced by its redacted copy."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("blobs", sa.Column("replaced_by_id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
