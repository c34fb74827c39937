"""One search for mail, files and notes. The index starts empty, and core/search/building.py fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    op.execute("DROP TABLE search")
    op.execute("DROP TABLE IF EXISTS search_recent")
    for index in ("search_mail", "search_files"):
        # Words are made in store/search/, so neither engine needs to know a language.
        if is_sqlite:
            op.execute(f"CREATE VIRTUAL TABLE {index} USING fts5(text, content='', columnsize=0, tokenize='ascii')")
            # Otherwise FTS5 records a deletion by storing the words again, and not every merge drops that record.
            op.execute(f"INSERT INTO {index}({index}, rank) VALUES ('secure-delete', 1)")
            # Room in memory for a whole batch of documents. With the usual 1 MiB, each batch makes several segments.
            op.execute(f"INSERT INTO {index}({index}, rank) VALUES ('hashsize', 8388608)")
            op.execute(f"CREATE VIRTUAL TABLE {index}_words USING fts5vocab({index}, instance)")
            continue
        op.execute(
            f'CREATE TABLE {index} (key bigint PRIMARY KEY, facets text[] COLLATE "C" NOT NULL,'
            ' words tsvector NOT NULL, in_order text COLLATE "C" NOT NULL)'
        )
        # A usual row is 3 KB. Whole, it is read four times as fast as with its words compressed or stored elsewhere.
        op.execute(f"ALTER TABLE {index} SET (toast_tuple_target = 8160)")
        # With fewer statistics, the planner takes a rare word for a fairly common one, and reads the whole table.
        op.execute(f"ALTER TABLE {index} ALTER facets SET STATISTICS 1000, ALTER words SET STATISTICS 2000")
        op.execute(f"CREATE INDEX {index}_by_word ON {index} USING gin (facets, words)")

    op.create_table(
        "search_texts", sa.Column("blob_id", TEXT, primary_key=True), sa.Column("text", TEXT, nullable=False)
    )
    op.create_table(
        "search_entries",
        sa.Column("key", INTEGER, primary_key=True, autoincrement=False),
        sa.Column("blob_id", TEXT, nullable=False),
        sa.Column("is_unused", sa.Boolean(), nullable=False),
        sa.Column("collection_id", TEXT),
        sa.Column("item_id", TEXT),
        sa.Column("from_revision", INTEGER),
    )
    op.create_index("search_entries_by_blob", "search_entries", ["blob_id", "item_id"])
    is_unused = sa.text("is_unused")
    op.create_index(
        "search_entries_unused", "search_entries", ["key"], sqlite_where=is_unused, postgresql_where=is_unused
    )
    op.create_table(
        "search_marks",
        sa.Column("shelf", TEXT, primary_key=True),
        sa.Column("space_number", INTEGER, primary_key=True),
        sa.Column("through", INTEGER, nullable=False),
        sa.Column("changes", INTEGER, nullable=False),
    )
    op.create_table(
        "search_common_words",
        sa.Column("shelf", TEXT, primary_key=True),
        sa.Column("stretch", INTEGER, primary_key=True),
        sa.Column("codes", TEXT, nullable=False),
    )
    op.create_table("search_builds", sa.Column("after_blob_id", TEXT, primary_key=True))
    op.execute("INSERT INTO search_builds VALUES ('')")
