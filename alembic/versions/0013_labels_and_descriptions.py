"""A token has a label, and its OAuth app can be looked up. Spaces and Collections have descriptions."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("tokens", sa.Column("label", TEXT))
    op.add_column("spaces", sa.Column("description", TEXT))
    op.add_column("collections", sa.Column("description", TEXT))
    op.create_index("oauth_grants_by_token", "oauth_grants", ["token_id"])
