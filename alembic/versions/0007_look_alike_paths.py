"""A note is found by any spelling of its path that looks the same."""

import hashlib
import re
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f]")
QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def upgrade() -> None:
    op.add_column("item_versions", sa.Column("plain_path_digest", TEXT))
    connection = op.get_bind()
    beyond_ascii = "SELECT DISTINCT collection_id, path FROM item_versions WHERE octet_length(path) > length(path)"
    mark = "UPDATE item_versions SET plain_path_digest = :digest WHERE collection_id = :collection_id AND path = :path"
    for collection_id, path in connection.execute(sa.text(beyond_ascii)).all():
        plain = SPACES.sub(" ", unicodedata.normalize("NFC", path)).translate(QUOTES)
        if plain != path:
            digest = hashlib.sha256(plain.encode()).hexdigest()
            connection.execute(sa.text(mark), {"digest": digest, "collection_id": collection_id, "path": path})
    condition = sa.text("plain_path_digest IS NOT NULL")
    op.create_index(
        "item_versions_by_plain_path",
        "item_versions",
        ["collection_id", "plain_path_digest", "until_revision"],
        sqlite_where=condition,
        postgresql_where=condition,
    )
