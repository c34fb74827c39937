"""The privacy rules on stored mail that is to be shown to someone new. It can't be rewritten, so a match withholds it.

There may be years of it, so it is read and matched a little at a time, outside the writer's transaction.
"""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial
from itertools import pairwise
from typing import Protocol

from sqlalchemy import bindparam, func, select

from waypost.contract.errors import Code, WaypostError
from waypost.contract.owner.privacy import Policy
from waypost.core.mail import messages
from waypost.core.privacy import policy as policies
from waypost.core.privacy import screening
from waypost.core.privacy.matching import Redactor
from waypost.core.privacy.screening import Screened
from waypost.core.runtime.staging import awaited
from waypost.store.blobs.contents import Contents
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.sql.walking import chunks
from waypost.store.store import Store
from waypost.store.tables import mail
from waypost.store.tables.identity import Space
from waypost.store.tables.mail import Message, message_readers
from waypost.store.tables.teamwork import TaskNote

# Joining writes a row for each withheld message, all in one transaction, so their number is limited.
MAX_WITHHELD = 10_000
_AT_ONCE = 32

_reader = message_readers.c
_of_group = _reader.reader_id == bindparam("group_id")
_NEWEST = select(func.max(_reader.position)).where(_of_group)
_BETWEEN = select(_reader.position).where(
    _of_group, _reader.position > bindparam("after"), _reader.position <= bindparam("through")
)
_position = mail.messages.c.position
_AMONG = select(_position).where(one_of(_position, "positions"))

# The messages' positions; or, where finding them is itself long work, a function that does.
Positions = list[int] | Callable[[Store], Awaitable[list[int]]]


class Reader(Protocol):
    @property
    def actor_id(self) -> str: ...
    @property
    def kind(self) -> str: ...


def matches(
    tx: Transaction, space: Space, readers: Iterable[Reader], wanted: Positions, key: Hashable = None
) -> dict[int, Screened]:
    """By position, the messages that these readers may not be shown. It stages work, so call it before writing."""
    policy = policies.of_space(tx, space.space_id)
    selected = next((each for each in readers if policies.selects(policy, [(each.actor_id, each.kind)])), None)
    if selected is None:
        return {}
    blank = partial(Screened, policy, space.space_id, selected.actor_id, tx.attempt.operation)

    async def job(store: Store) -> dict[int, Screened]:
        found: dict[int, Screened] = {}
        for some in chunks(wanted if isinstance(wanted, list) else await wanted(store), _AT_ONCE):
            found |= await _read_and_matched(store, policy, blank, some)
        return found

    found = awaited(tx, ("earlier mail", policy.revision, tuple(wanted) if isinstance(wanted, list) else key), job)
    return {position: found[position] for position in _remaining(tx, list(found))}


def require_clean(tx: Transaction, space: Space, readers: Iterable[Reader], wanted: Positions) -> None:
    for screened in matches(tx, space, readers, wanted).values():
        screening.refuse_unless_passed(tx, screened, None, may_redact=False)


def withheld_in_group(tx: Transaction, space: Space, group_id: str, joiner: Reader) -> list[int]:
    """The group's messages that must be kept from a new member. Mail that comes while they are matched is added."""
    withheld: list[int] = []
    for after, through in spans_up_to(tx, group_id, tx.scalar(_NEWEST, group_id=group_id) or 0):
        wanted = partial(_group_mail, group_id=group_id, after=after, through=through)
        withheld += matches(tx, space, [joiner], wanted, (group_id, through))
    if len(withheld) > MAX_WITHHELD:
        raise WaypostError(
            Code.PRIVACY_BLOCKED,
            f"The privacy rules match more than {MAX_WITHHELD:,} of this group's earlier messages, so nobody that "
            "they select can join it. Make a new group, and leave new agents out of this one.",
        ).because("group_closed")
    return withheld


def spans_up_to(tx: Transaction, history_id: str, newest: int) -> Iterable[tuple[int, int]]:
    """A growing history, as (after, through). Each run of the handler adds one span, so nothing is matched twice."""
    marks: list[int] = tx.attempt.outcomes.setdefault(("newest in", history_id), [0])
    marks += [newest] if newest > marks[-1] else []
    return pairwise(marks)


async def _group_mail(store: Store, **span: str | int) -> list[int]:
    return await store.read(lambda tx: tx.scalars(_BETWEEN, **span))


async def _read_and_matched(
    store: Store, policy: Policy, blank: Callable[[], Screened], positions: list[int]
) -> dict[int, Screened]:
    """It starts over if a file is pruned or erased between the two."""
    read = partial(_drafts, positions=positions)
    drafts = await store.read(read)
    while True:
        try:
            return await store.with_files(partial(_matching, policy, blank, drafts))
        except WaypostError:
            earlier, drafts = drafts, await store.read(read)
            if _files_of(drafts) == _files_of(earlier):
                raise


def _files_of(drafts: dict[int, messages.Draft]) -> set[str]:
    return {blob.blob_id for draft in drafts.values() for blob in draft.attachments if blob.state == "sealed"}


def _remaining(tx: Transaction, positions: list[int]) -> list[int]:
    """Those that have not been pruned meanwhile."""
    return sorted(tx.scalars(_AMONG, positions=positions)) if positions else []


def _drafts(tx: Transaction, positions: list[int]) -> dict[int, messages.Draft]:
    drafts = {each: messages.draft_of(tx, tx.one(Message, position=each)) for each in _remaining(tx, positions)}
    for position, draft in drafts.items():
        # Whoever can read a task can read its notes.
        draft.text = "\n".join([draft.text, *(note.text for note in tx.find(TaskNote, position=position))])
    return drafts


def _matching(
    policy: Policy, blank: Callable[[], Screened], drafts: dict[int, messages.Draft], files: Contents
) -> dict[int, Screened]:
    found: dict[int, Screened] = {}
    for position, draft in drafts.items():
        screened, redactor = blank(), Redactor(policy.rules)
        try:
            screened.filter_draft(redactor, draft)
            for blob in draft.attachments:
                if blob.state == "sealed":
                    screened.filter_file(redactor, files, blob)
        except WaypostError:
            screened.obstacle = screening.TOO_SLOW
        screened.fields, screened.hits = {}, redactor.hits
        if screened.hits or screened.obstacle:
            found[position] = screened
    return found
