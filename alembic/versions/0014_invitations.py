"""Another machine joins by an invitation's code."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "invitations",
        sa.Column("invitation_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("digest", TEXT, autoincrement=False, nullable=False),
        sa.Column("space_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("kind", TEXT, autoincrement=False, nullable=False),
        sa.Column("state", TEXT, autoincrement=False, nullable=False),
        sa.Column("actor_id", TEXT, nullable=True),
        sa.Column("token_id", TEXT, nullable=True),
        sa.Column("owns_token", sa.Boolean(), nullable=False),
        sa.Column("uses", INTEGER, autoincrement=False, nullable=False),
        sa.Column("used", INTEGER, nullable=False),
        sa.Column("created_at", TEXT, autoincrement=False, nullable=False),
        sa.Column("expires_at", TEXT, autoincrement=False, nullable=False),
        sa.Column("last_used_at", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("invitation_id", name=op.f("pk_invitations")),
        sa.UniqueConstraint("digest", name=op.f("uq_invitations_digest")),
    )
    op.create_index("invitations_by_space", "invitations", ["space_id", "invitation_id"])
    op.create_index("invitations_by_state", "invitations", ["state", "space_id", "invitation_id"])
