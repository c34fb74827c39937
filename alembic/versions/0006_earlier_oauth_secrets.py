"""An OAuth access token outlives a refresh."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "oauth_earlier_secrets",
        sa.Column("refresh_digest", TEXT, autoincrement=False, nullable=False),
        sa.Column("access_digest", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=False),
        sa.Column("used_at", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("refresh_digest", name=op.f("pk_oauth_earlier_secrets")),
        sa.UniqueConstraint("access_digest", name=op.f("uq_oauth_earlier_secrets_access_digest")),
    )
    op.create_index("oauth_earlier_secrets_by_token", "oauth_earlier_secrets", ["token_id"])
