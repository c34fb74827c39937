"""People sign in with their own names, have a role in each Space, and are notified of their own mail."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("person_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("name_key", TEXT, nullable=False),
        sa.Column("password_digest", TEXT),
        sa.Column("language", TEXT),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("person_id", name=op.f("pk_people")),
        sa.UniqueConstraint("name_key", name=op.f("uq_people_name_key")),
    )
    op.create_table(
        "memberships",
        sa.Column("actor_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("person_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.actor_id"], name=op.f("fk_memberships_actor_id")),
        sa.ForeignKeyConstraint(["person_id"], ["people.person_id"], name=op.f("fk_memberships_person_id")),
        sa.PrimaryKeyConstraint("actor_id", name=op.f("pk_memberships")),
    )
    op.create_index("memberships_by_person", "memberships", ["person_id", "space_id"], unique=True)
    op.create_index("memberships_by_space", "memberships", ["space_id", "actor_id"])
    op.add_column("admin_sessions", sa.Column("person_id", TEXT))
    op.add_column("sign_in_links", sa.Column("person_id", TEXT))
    for column in ("role", "person_id", "inviter_id"):
        op.add_column("invitations", sa.Column(column, TEXT))
    op.add_column("audit_log", sa.Column("made_by", TEXT))
    op.add_column("obligations", sa.Column("answered_once", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("notification_channels", sa.Column("actor_id", TEXT, server_default="", nullable=False))
    op.execute(
        "UPDATE notification_channels "
        "SET actor_id = (SELECT owner_id FROM spaces WHERE spaces.space_id = notification_channels.space_id)"
    )
