"""Small files move into the database, and equal files share their bytes. What is stored already stays where it is."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
HAS_BYTES = "state IN ('uploaded', 'sealed')"


def only(condition: str) -> dict:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    op.add_column("blobs", sa.Column("stored_id", TEXT))
    op.execute(f"UPDATE blobs SET stored_id = blob_id WHERE {HAS_BYTES}")
    op.create_index("blobs_by_content", "blobs", ["sha256", "space_id", "stored_id"], **only(HAS_BYTES))
    op.create_index("blobs_by_stored_id", "blobs", ["stored_id"], **only("stored_id IS NOT NULL"))
    op.create_table(
        "small_files",
        sa.Column("space_id", TEXT, primary_key=True),
        sa.Column("sha256", TEXT, primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "dropped_files", sa.Column("stored_id", TEXT, primary_key=True), sa.Column("space_id", TEXT, nullable=False)
    )
    op.execute("ALTER TABLE search_texts RENAME COLUMN blob_id TO stored_id")
