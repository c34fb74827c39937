"""Whether an agent waits for the owner's permission is found without walking everybody's leases."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    waiting = sa.text("permission_input IS NOT NULL AND timer_at IS NOT NULL")
    op.create_index(
        "obligations_prompting", "obligations", ["asker_id"], sqlite_where=waiting, postgresql_where=waiting
    )
