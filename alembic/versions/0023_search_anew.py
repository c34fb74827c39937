"""The search index pairs more words, and marks blocks of keys. It is emptied, and core/search/building.py fills it."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    for index in ("search_mail", "search_files"):
        op.execute(f"INSERT INTO {index}({index}) VALUES ('delete-all')" if is_sqlite else f"TRUNCATE {index}")
    op.execute("DELETE FROM search_marks")
    op.execute("DELETE FROM search_common_words")
    # The files' texts and entries stay. "~" sorts after every id, so no file is read again.
    op.execute("INSERT INTO search_builds SELECT '~' WHERE NOT EXISTS (SELECT 1 FROM search_builds)")
