"""From a backup to an empty store, on either engine, in one transaction."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Table, delete, inspect, update

from waypost.core.invitations import invitations
from waypost.core.links import links
from waypost.core.people import accounts
from waypost.core.runtime import server_values
from waypost.core.search import building
from waypost.maintenance.backup import MANIFEST, Manifest
from waypost.maintenance.reading import Progress
from waypost.maintenance.restoring_files import FileRestorer
from waypost.settings import Settings, SetupError
from waypost.store import backup_file, migrations
from waypost.store.blobs import placement
from waypost.store.encryption import keys
from waypost.store.opening import explaining_database_faults, open_blobs, open_database
from waypost.store.sql import dumps
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import tokens
from waypost.store.tables.server import admin_sessions, sign_in_links

_MEMBER = re.compile(r"tables/(?P<table>\w+)/\d+\.jsonl|files/(?P<stored_id>[\w-]+)", re.ASCII)
_Members = Iterator[tuple[re.Match[str], Iterator[bytes]]]


class Restored(BaseModel):
    manifest: Manifest
    files: int
    revoked_tokens: int


def restore(
    settings: Settings,
    path: Path,
    *,
    keep_tokens: bool,
    progress: Progress | None = None,
    indexing: Progress | None = None,
) -> Restored:
    """`progress` is told of the backup's bytes, and then `indexing` of the files and messages for search."""
    held = keys.load(settings)
    with path.open("rb") as file, explaining_database_faults():
        manifest = _verified(file, held)
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        upkeep = open_database(settings, exclusive=True)
        with closing(upkeep.engine), upkeep.overhaul() as connection:
            if inspect(connection).get_table_names():
                where = "The database of WAYPOST_DATABASE_URL" if settings.database_url else settings.data
                raise SetupError(f"{where} is not empty, and was left as it is. Restore into a new one.")
            blobs = open_blobs(settings)
            blobs.check_access()
            migrations.migrate(connection, manifest.schema_revision)
            if manifest.custom_revision:
                migrations.migrate_custom(connection, manifest.custom_revision)
            with dumps.loading(connection) as tables:
                stored_files = _load_tables(_members(file, held, progress), connection, tables)
            migrations.migrate(connection)
            migrations.migrate_custom(connection)
            tx = upkeep.transaction(connection, settings)
            restorer = FileRestorer(tx, blobs)
            for member, chunks in stored_files:
                restorer.put(member["stored_id"], chunks)
            for step in building.steps(tx, blobs):
                if indexing:
                    indexing(step.done, step.total)
            placement.record(tx, blobs)
            return Restored(
                manifest=manifest, files=restorer.files, revoked_tokens=_end_what_may_be_stale(tx, keep_tokens)
            )


def _verified(file: IO[bytes], held: keys.Keys | None) -> Manifest:
    """Read it all, before anything is written."""
    members = backup_file.members(file, held)
    name, chunks = next(members, ("", iter(())))
    try:
        manifest = Manifest.model_validate_json(next(chunks, b"") if name == MANIFEST else b"")
    except ValidationError:
        raise backup_file.damaged("it doesn't begin with a manifest that this version knows") from None
    has_reached_files = False
    for name, _ in members:
        member = _MEMBER.fullmatch(name)
        if not (member and (member["stored_id"] or member["table"] in manifest.rows)):
            raise backup_file.damaged("it holds something that is neither a table nor a file")
        if has_reached_files and member["table"]:
            raise backup_file.damaged("it has a table among its files")
        has_reached_files = bool(member["stored_id"])
    # Only 0.1.0 wrote no `custom_revision`. A team's migration of that time may have the name of one of Waypost's.
    if "custom_revision" not in manifest.model_fields_set and manifest.schema_revision != migrations.FIRST_REVISION:
        raise SetupError(
            f"This backup was made by Waypost 0.1.0 with your own migration {manifest.schema_revision}. "
            "Restore it with that Waypost, and then upgrade the store."
        )
    if manifest.schema_revision not in migrations.known_revisions():
        raise SetupError("This backup was made by a newer Waypost: upgrade Waypost to restore it.")
    if manifest.custom_revision and manifest.custom_revision not in migrations.known_revisions(custom=True):
        raise SetupError(
            f"This backup holds custom tables, and their migration {manifest.custom_revision} is not in "
            "alembic/custom/. Restore it with the Waypost that has them."
        )
    return manifest


def _members(file: IO[bytes], held: keys.Keys | None, progress: Progress | None) -> _Members:
    size = file.seek(0, 2)
    for name, chunks in backup_file.members(file, held):
        if member := _MEMBER.fullmatch(name):
            yield member, chunks
        if progress:
            progress(file.tell(), size)


def _load_tables(members: _Members, connection: Connection, tables: dict[str, Table]) -> _Members:
    """Returns the files, which follow the tables."""
    for member, chunks in members:
        if member["stored_id"]:
            return chain([(member, chunks)], members)
        if member["table"] in tables:
            dumps.load(connection, tables[member["table"]], b"".join(chunks))
    return members


def _end_what_may_be_stale(tx: Transaction, keep_tokens: bool) -> int:
    """Expire cursors and end access. Returns how many tokens were revoked.

    Positions after the backup will be used again, so old cursors would skip mail. And access that is in the backup may
    have been withdrawn since.
    """
    server_values.put(tx, server_values.CURSOR_EPOCH, None)
    server_values.ensure_keys(tx)
    for table in (admin_sessions, sign_in_links):
        tx.run(delete(table))
    invitations.withdraw_all(tx)
    if not keep_tokens:
        accounts.forget_passwords(tx)
        links.end_all_after_restore(tx)
    return 0 if keep_tokens else tx.run(update(tokens).where(tokens.c.revoked_at.is_(None)).values(revoked_at=tx.now))
