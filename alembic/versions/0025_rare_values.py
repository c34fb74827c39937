"""PostgreSQL takes any one sender, recipient or state to be rare, and so finds its rows by their own index.

In a store where nearly all rows have one value, it would instead walk the whole table for the few that have another.
"""

from alembic import op

revision = "0025"
down_revision = "0024"

ACTORS, STATES = 100, 10
# How many distinct values the planner is to assume. Each column leads an index that ends in `position`.
COLUMNS = {
    "messages": {"producer_id": ACTORS},
    "obligations": {"recipient_id": ACTORS, "asker_id": ACTORS, "status": STATES, "expect": STATES, "progress": STATES},
    "feed_events": {"audience_id": ACTORS, "producer_id": ACTORS, "item_type": STATES},
}


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for table, columns in COLUMNS.items():
            for column, count in columns.items():
                op.execute(f"ALTER TABLE {table} ALTER {column} SET (n_distinct = {count})")
