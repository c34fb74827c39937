"""The uploads of a write that was refused before the rules saw it, as for a misspelt recipient."""

from contextlib import suppress

from waypost.contract.errors import WaypostError
from waypost.core.files import blobs
from waypost.core.files.blobs import NewFile
from waypost.core.identity.callers import Principal
from waypost.core.privacy import discarding
from waypost.core.privacy import policy as policies
from waypost.core.privacy.matching import Redactor
from waypost.core.privacy.screening import Screened
from waypost.core.runtime.staging import Attempt
from waypost.store.blobs.contents import Contents
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.blobs import Blob


def to_screen(tx: Transaction, writer: Principal, operation: str, blob_ids: list[str]) -> list[tuple[Screened, Blob]]:
    """The writer's own unused uploads among these, each with a screening to fill in. Empty if no rule applies."""
    policy = policies.of_space(tx, writer.space_id)
    if not policies.selects(policy, [(writer.actor_id, writer.actor_kind)]):
        return []
    own = (tx.get(Blob, blob_id=each, actor_id=writer.actor_id, state="sealed") for each in dict.fromkeys(blob_ids))
    return [
        (Screened(policy, writer.space_id, writer.actor_id, operation), upload)
        for upload in own
        if upload and not blobs.is_in_use(tx, upload.blob_id)
    ]


def screen(contents: Contents, screened: Screened, upload: Blob) -> NewFile | None:
    """Fill in what the rules find, and give the redacted copy if the policy allows one."""
    redactor = Redactor(screened.policy.rules)
    with suppress(WaypostError, FileNotFoundError):
        filtered = screened.filter_file(redactor, contents, upload)
        screened.hits = redactor.hits
        if isinstance(filtered, NewFile) and not screened.is_refused:
            return filtered
    return None


def discard(tx: Transaction, writer: Principal, screened: Screened, upload: Blob, copy_id: str | None) -> set[str]:
    """The names of what is left for `discarding.finish`."""
    earlier = discarding.unfinished(tx).keys()
    copies = {upload.blob_id: tx.one(Blob, blob_id=copy_id)} if copy_id else {}
    screened.record(tx, is_blocked=not copy_id)
    screened.matched.discard(tx, writer, Attempt(screened.operation), copies)
    return discarding.unfinished(tx).keys() - earlier
