"""Which old messages go.

A message stays for its own sake (`holds.STAYS`), or because one that does replies to it, forwards it or waits for it.
Only that one message is kept for it, and not the one before, or a conversation that never ends could never be pruned.
A request stays or goes with its results and its later rounds, and keeps its answers.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam, exists, func, select, union_all

from waypost.core.feed import positions
from waypost.core.obligations import obligations
from waypost.core.pruning import deleting, holds, old_records
from waypost.core.pruning.sweep import Stepped, Sweep, looked_at
from waypost.core.search import documents
from waypost.store.sql.statements import one_of
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.mail import messages
from waypost.store.tables.teamwork import dependencies

_LOOKED_AT_ONCE = 4096

_message, _obligation, _other = messages.c, mail.obligations.c, messages.alias("other").c
_in_bounds = positions.between_bounds(_message.position)


def _size_of(*columns: Any) -> Any:
    first, *others = (func.coalesce(func.octet_length(column), 0) for column in columns)
    return sum(others, first)


# The room that a message's own content takes.
SIZE = _size_of(*_message["subject", "body", "note", "options", "source", "metadata_json"])

_KEYS = select(_message.position).where(_in_bounds).order_by(_message.position)
_END_OF_WINDOW = _KEYS.limit(1).offset(bindparam("size"))
_REFERRED_TO = union_all(
    *(
        select(_other.position).where(
            _in_bounds, _other.message_id == reference, _other.committed_at < bindparam("old_before"), holds.STAYS
        )
        for reference in (_message.in_reply_to, _message.quoted_id)
    )
)
_WAITED_FOR = select(dependencies.c.needed_id).where(
    positions.between_bounds(dependencies.c.position), _message.position == dependencies.c.position, holds.STAYS
)
_FACTS = select(
    *_message["position", "message_id", "thread_id", "committed_at"], SIZE.label("size"), holds.STAYS.label("stays")
).where(one_of(_message.position, "positions"))
_ENDINGS = select(
    *_obligation["position", "expect", "successor_id"],
    select(_other.position).where(_other.message_id == _obligation.closed_by_message_id).label("answer_position"),
).where(one_of(_obligation.position, "positions"))
_ANY_PAST_LINE = select(exists().where(one_of(_message.position, "positions"), holds.is_past_line(_message.position)))
_LAST_OLD = (
    select(_message.position)
    .where(_message.space_id == bindparam("space_id"), _message.committed_at < bindparam("old_before"))
    .order_by(_message.committed_at.desc(), _message.position.desc())
    .limit(1)
)


def end_of_window(tx: Transaction, space_number: int, after: int | None) -> int | None:
    """The position before which lie as many messages as one short read may look at. None if fewer are left."""
    return tx.scalar(_END_OF_WINDOW, **positions.bounds(space_number, after=after), size=_LOOKED_AT_ONCE)


def look(tx: Transaction, sweep: Sweep, _place: Any = None, _size: int = 0) -> Stepped:
    """Note which old messages the next stretch of mail refers to. A new reference always comes with a new message."""
    space = sweep.space
    end = end_of_window(tx, space.number, sweep.looked_through)
    values = holds.parameters(space, sweep.before, holds.line_of(tx, space))
    values |= positions.bounds(space.number, after=sweep.looked_through, before=end)
    tasks = set(tx.scalars(_WAITED_FOR, **values))
    found = [*tx.scalars(_REFERRED_TO, **values), *(obligations.by_id(tx, each).position for each in tasks)]
    sweep.needed.mark(found)
    # With `files_only`, what was passed a moment ago is still there to be referred to.
    for position in (each for each in found if each in sweep.taken):
        sweep.taken.mark(_Lines(tx, [position]).of(position), False)
    last = positions.last(tx, space.number)
    sweep.looked_through = last if end is None else end - 1
    return Stepped(end, share=_share(sweep, sweep.looked_through, last))


def look_at_newest(tx: Transaction, sweep: Sweep) -> None:
    while sweep.looked_through < positions.last(tx, sweep.space.number):
        look(tx, sweep)


def _share(sweep: Sweep, position: int, last: int) -> float:
    start = positions.start(sweep.space.number)
    return min((position - start) / max(last - start, 1), 1)


class _Lines:
    """Which messages stay or go together: a request with its results, its later rounds and its moved copies."""

    def __init__(self, tx: Transaction, firsts: Iterable[int]) -> None:
        # By position: the results and later rounds of its obligations; and the messages that answered them.
        self.bound: dict[int, set[int]] = {}
        self.answers: dict[int, set[int]] = {}
        wanted = set(firsts)
        while wanted:
            self.bound |= {position: set() for position in wanted}
            self.answers |= {position: set() for position in wanted}
            for row in tx.rows(_ENDINGS, positions=list(wanted)):
                if row.successor_id:
                    self.bound[row.position].add(obligations.by_id(tx, row.successor_id).position)
                if row.answer_position:
                    (self.bound if row.expect == "result" else self.answers)[row.position].add(row.answer_position)
            wanted = {later for position in wanted for later in self.bound[position]} - self.bound.keys()

    def of(self, first: int) -> set[int]:
        line, waiting = set[int](), [first]
        while waiting:
            if (position := waiting.pop()) not in line:
                line.add(position)
                waiting += self.bound[position]
        return line


def step(tx: Transaction, sweep: Sweep, after: int | None, size: int) -> Stepped:
    space = sweep.space
    last_old = tx.scalar(_LAST_OLD, space_id=space.space_id, old_before=sweep.before)
    bounds = positions.bounds(space.number, after=after, before=last_old and last_old + 1)
    keys = documents.keys(tx, "mail", bounds, looked_at(size)) if last_old else []
    if not keys:
        return Stepped(None, share=1)
    keys = next(documents.helpings(tx, "mail", keys))
    look_at_newest(tx, sweep)
    line, lines = holds.line_of(tx, space), _Lines(tx, (key for key in keys if key not in sweep.taken))
    rows = tx.rows(_FACTS, positions=list(lines.bound), **holds.parameters(space, sweep.before, line))
    facts, going, kept = {row.position: row for row in rows}, set[int](), 0
    for count, key in enumerate(keys):
        if len(going) >= size:
            keys = keys[:count]
            break
        if key in going or key in sweep.taken:
            continue
        together = lines.of(key)
        if any(facts[each].stays or each in sweep.needed for each in together):
            sweep.needed.mark(together.union(*(lines.answers[each] for each in together)))
            kept += facts[key].committed_at < sweep.before
        else:
            going |= {each for each in together if each not in sweep.taken}
    if line.hold and tx.scalar(_ANY_PAST_LINE, positions=keys, line=line.position):
        sweep.held_by = line.hold
    taken = [facts[position] for position in going]
    if sweep.deletes_mail and taken:
        old_records.shrink_sends(tx, space, taken)
        deleting.delete_messages(tx, list(going))
    sweep.taken.mark(going)
    counts = Counter(kept_messages=kept)
    if not sweep.files_only:
        counts.update(messages=len(taken), message_bytes=sum(row.size for row in taken))
    return Stepped(keys[-1], counts, _share(sweep, keys[-1], last_old))
