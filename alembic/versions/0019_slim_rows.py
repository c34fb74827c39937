"""A message takes half the room: no preview beside its body, no index of obligations' ids, and packed columns.

SQLite's three largest tables are written anew, once each. PostgreSQL's stay as they are.
"""

import logging
import time
from typing import Any

import sqlalchemy as sa
from alembic import op

from waypost.store.sql.abbreviations import abbreviated
from waypost.store.sqlite.packing import PackedId, PackedText, PackedTime

revision = "0019"
down_revision = "0018"

log = logging.getLogger("waypost.store.migrations")

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
IS_LONG, BODY_START = "length(body) > 2048", "substr(body, 1, 320)"
ROWS_IN_A_STEP = 20_000
REPORT_EVERY_SECONDS = 5


def upgrade() -> None:
    op.add_column("messages", sa.Column("body_start", TEXT))
    if op.get_bind().dialect.name == "sqlite":
        return rewrite_tables()
    op.execute(f"UPDATE messages SET body_start = {BODY_START} WHERE octet_length(body) > 2048 AND {IS_LONG}")
    op.drop_column("messages", "preview")
    op.drop_constraint("uq_obligations_obligation_id", "obligations")


def rewrite_tables() -> None:
    """The smaller ones come first, so that each new table fits into the pages that the last old one has freed."""
    database: Any = op.get_bind().connection.driver_connection
    database.create_scalar_function("abbreviated", abbreviated, 3)
    # A store without auto_vacuum is rebuilt after this, so overwriting what is dropped would only fill the log.
    if not database.pragma("auto_vacuum"):
        database.pragma("secure_delete", "FAST")

    submissions = columns_of("submissions")
    ids = ["space_id", "submission_id", "actor_id", "token_id", "request_id", "resource_id", "content_digest"]
    times = ["created_at", "updated_at"]
    for names, kind in ((ids, PackedId), (times, PackedTime)):
        for name in names:
            submissions[name].type = kind()
    values = {name: f"packed_id({name})" for name in ids} | {name: f"packed_time({name})" for name in times}
    values["content_digest"] = "packed_id(substr(content_digest, 1, 32))"
    values["outcome"] = (
        "iif(operation = 'message.send' AND outcome NOT NULL, abbreviated(outcome, submission_id, created_at), outcome)"
    )
    rewrite("submissions", submissions, values, "rowid", primary_key("submissions", "space_id", "submission_id"))

    key = primary_key("obligations", "position", "recipient_id")
    rewrite("obligations", columns_of("obligations"), {}, "position", key, sqlite_with_rowid=False)

    messages = columns_of("messages")
    del messages["preview"]
    messages["body"].type = PackedText()
    for name in ("space_id", "recipient_ids"):
        messages[name].type = PackedId()
    for name in ("body_start", "source", "options", "metadata_json", "note", "body"):
        messages[name] = messages.pop(name)
    values = {"body": "packed_text(body)", "body_start": f"iif({IS_LONG}, {BODY_START}, NULL)"}
    values |= {name: f"packed_id({name})" for name in ("space_id", "recipient_ids")}
    unique = sa.UniqueConstraint("message_id", name=op.f("uq_messages_message_id"))
    rewrite("messages", messages, values, "position", primary_key("messages", "position"), unique)

    # In a store that has auto_vacuum, such as one that is being restored, this gives the old tables' room back.
    database.execute("PRAGMA incremental_vacuum").fetchall()


def primary_key(table: str, *names: str) -> sa.PrimaryKeyConstraint:
    return sa.PrimaryKeyConstraint(*names, name=op.f(f"pk_{table}"))


def columns_of(table: str) -> dict[str, sa.Column]:
    return {
        each["name"]: sa.Column(
            each["name"],
            each["type"],
            nullable=each["nullable"],
            server_default=each["default"] and sa.text(each["default"]),
            autoincrement=False,
        )
        for each in sa.inspect(op.get_bind()).get_columns(table)
    }


def rewrite(
    table: str,
    columns: dict[str, sa.Column],
    values: dict[str, str],
    key: str,
    *constraints: sa.Constraint,
    **options: Any,
) -> None:
    """`values` has the SQL for each column that is not copied as it is. The rows go in order of the integer `key`."""
    run = op.get_bind().exec_driver_sql
    indexes = run(
        "SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = ? AND sql NOT NULL", (table,)
    ).all()
    for name, _ in indexes:
        op.drop_index(name)
    op.create_table(f"new_{table}", *columns.values(), *constraints, **options)
    copy = (
        f"INSERT INTO new_{table} SELECT {', '.join(values.get(name, name) for name in columns)} "
        f"FROM {table} WHERE {key} > ? AND {key} <= ? ORDER BY {key}"
    )
    step_end = (
        f"SELECT max({key}) FROM (SELECT {key} FROM {table} WHERE {key} > ? ORDER BY {key} LIMIT {ROWS_IN_A_STEP})"
    )
    total, done, after = run(f"SELECT count(*) FROM {table}").scalar_one(), 0, 0
    reported_at = float("-inf")
    while through := run(step_end, (after,)).scalar():
        done, after = done + run(copy, (after, through)).rowcount, through
        if done == total or time.monotonic() > reported_at + REPORT_EVERY_SECONDS:
            log.info("Upgrading the store: %s of %s %s rewritten.", f"{done:,}", f"{total:,}", table)
            reported_at = time.monotonic()
    if done != total:
        raise RuntimeError(f"Only {done} of {total} {table} were copied, so nothing was changed.")
    # Dropping a full table would copy it to a statement journal, which an encrypted store keeps in memory.
    run(f"DELETE FROM {table}")
    op.drop_table(table)
    op.rename_table(f"new_{table}", table)
    for _, statement in indexes:
        run(statement)
