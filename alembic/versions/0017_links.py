"""Links to other servers."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "links",
        sa.Column("link_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("space_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("name", TEXT, autoincrement=False, nullable=False),
        sa.Column("state", TEXT, autoincrement=False, nullable=False),
        sa.Column("created_at", TEXT, autoincrement=False, nullable=False),
        sa.Column("ended_at", TEXT),
        sa.Column("public_key", TEXT, autoincrement=False, nullable=False),
        sa.Column("private_key", TEXT),
        sa.Column("peer_key", TEXT),
        sa.Column("invitation_id", TEXT),
        sa.Column("code_secret", TEXT),
        sa.Column("addresses", TEXT),
        sa.Column("has_own_certificate", sa.Boolean(), nullable=False),
        sa.Column("may_be_private", sa.Boolean(), nullable=False),
        sa.Column("peer_on_relay", TEXT),
        sa.Column("settled_through", INTEGER, nullable=False),
        sa.Column("sent_through", INTEGER, nullable=False),
        sa.Column("relayed_through", INTEGER, nullable=False),
        sa.Column("round_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("held_until", TEXT),
        sa.Column("last_arrival_id", TEXT),
        sa.Column("last_contact_at", TEXT),
        sa.Column("last_path", TEXT),
        sa.Column("fault", TEXT),
        sa.PrimaryKeyConstraint("link_id", name=op.f("pk_links")),
        sa.UniqueConstraint("public_key", name=op.f("uq_links_public_key")),
    )
    op.create_table(
        "link_shares",
        sa.Column("link_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("actor_id", TEXT, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("link_id", "actor_id", name=op.f("pk_link_shares")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "link_relays",
        sa.Column("link_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("url", TEXT, autoincrement=False, nullable=False),
        sa.Column("token", TEXT, autoincrement=False, nullable=False),
        sa.Column("authority", TEXT),
        sa.Column("may_be_private", sa.Boolean(), nullable=False),
        sa.Column("actor_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("fault", TEXT),
        sa.PrimaryKeyConstraint("link_id", name=op.f("pk_link_relays")),
    )
    op.create_table(
        "link_parcels",
        sa.Column("link_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("parcel_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("kind", TEXT, autoincrement=False, nullable=False),
        sa.Column("position", INTEGER),
        sa.Column("facts", TEXT, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("link_id", "number", name=op.f("pk_link_parcels")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "link_arrivals",
        sa.Column("link_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("parcel_id", TEXT, autoincrement=False, nullable=False),
        sa.Column("path", TEXT, autoincrement=False, nullable=False),
        sa.Column("refusal", TEXT),
        sa.PrimaryKeyConstraint("link_id", "parcel_id", name=op.f("pk_link_arrivals")),
        sqlite_with_rowid=False,
    )
    op.create_index("links_by_space", "links", ["space_id", "link_id"])
    where = sa.text("position IS NOT NULL")
    op.create_index(
        "link_parcels_by_position", "link_parcels", ["position"], sqlite_where=where, postgresql_where=where
    )
