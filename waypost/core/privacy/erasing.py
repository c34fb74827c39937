"""The operation `erase`. The first few ids go in the call's own transaction, and any others in steps after it.

That transaction also stores the other ids, so that a crash between steps is finished later. Erasing twice does no harm.
"""

from functools import partial
from typing import NamedTuple

from waypost.contract.errors import invalid
from waypost.contract.operations import owner
from waypost.contract.owner.provisioning import Erase, Erased
from waypost.core.identity.callers import Admin
from waypost.core.privacy import copies, erasure, holding_backups, reaching, scrubbing
from waypost.core.runtime import canonical, server_values
from waypost.core.runtime.rules import Followup, writes
from waypost.core.runtime.staging import awaited
from waypost.core.tasks import reservations
from waypost.store.sql.transaction import Transaction
from waypost.store.sql.walking import chunks
from waypost.store.store import Store

_STEP_IDS = 2
_WAITING = "to_erase_"
_BEYOND = "Backups, and copies that agents have already collected, are beyond its reach: if it was a secret, change it."


class Rest(NamedTuple):
    space_id: str
    ids: list[str]
    with_paths: bool

    @property
    def name(self) -> str:
        return _WAITING + canonical.digest(list(self))


def _rest_of(request: Erase) -> Rest:
    return Rest(request.space_id, request.ids[_STEP_IDS:], request.with_paths)


async def _finish(after: Followup) -> None:
    result: Erased = after.result
    upgrade_copies = after.store.folder.upgrade_copies()
    if (rest := _rest_of(after.request)).ids:
        result.add(await carry_out(after.store, rest))
    result.is_off_disk = await scrubbing.finish_or_leave(after.store)
    result.backups = await holding_backups.still_there(after.store, after.caller, result.backups)
    late = "" if result.is_off_disk else scrubbing.NOT_YET
    gone = [f"{name}, the database's copy from before an upgrade, is deleted with it." for name in upgrade_copies]
    sentences = [late, *result.stays, *gone, _BEYOND, after.store.engine.beyond_scrubbing]
    result.note = " ".join(filter(None, sentences))


@writes(owner.ERASE, quick=False, afterwards=_finish)
def erase(tx: Transaction, _admin: Admin, request: Erase) -> Erased:
    given = {"message": request.message_id, "file": request.blob_id, "wake": request.wake_id}
    if sum(map(bool, (*given.values(), request.reserved_path, request.ids))) != 1:
        raise invalid("Give one of `ids`, `message_id`, `blob_id`, `wake_id` and `reserved_path`.")
    ids = request.ids or list(filter(None, given.values()))
    reaching.require_all(tx, request.space_id, ids, next((kind for kind, one in given.items() if one), None))

    reach = reaching.reach_of(tx, request.space_id, ids[:_STEP_IDS])
    search = partial(_copies, reach=reach, with_paths=request.with_paths)
    erased = erasure.apply(tx, reach, awaited(tx, "copies", search) if reach.files else copies.Copies())
    if first_reserved_at := reservations.erase(tx, request.space_id, request.reserved_path):
        erased.backups += holding_backups.between(tx, first_reserved_at, tx.now)
    if (rest := _rest_of(request)).ids:
        server_values.put(tx, rest.name, canonical.to_json(list(rest)))
    return erased


def waiting(tx: Transaction) -> list[Rest]:
    return [Rest(*canonical.from_json(each)) for each in server_values.starting_with(tx, _WAITING).values()]


async def carry_out(store: Store, rest: Rest) -> Erased:
    total = Erased(message_ids=[], blob_ids=[], note="")
    for ids in chunks(rest.ids, _STEP_IDS):
        reach_now = partial(reaching.reach_of, space_id=rest.space_id, ids=ids)
        found = await _copies(store, await store.read(reach_now), rest.with_paths)
        total.add(await store.write(partial(_step, rest=rest, ids=ids, found=found), rest.space_id, alone=True))
    await store.write(partial(server_values.put, name=rest.name, value=None), rest.space_id, quick=True)
    return total


async def _copies(store: Store, reach: reaching.Reach, with_paths: bool) -> copies.Copies:
    return await copies.find(store, reach.files, reach.notes, with_paths) if reach.files else copies.Copies()


def _step(tx: Transaction, rest: Rest, ids: list[str], found: copies.Copies) -> Erased:
    return erasure.apply(tx, reaching.reach_of(tx, rest.space_id, ids), found)
