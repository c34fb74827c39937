"""Finding messages' positions by an index that suits the filters, so that no list slows as the store grows."""

from functools import cache
from typing import Any, Literal, NamedTuple, cast

from sqlalchemy import ColumnElement, Select, bindparam, exists, or_, select

from waypost.core.feed import positions
from waypost.core.identity import groups
from waypost.core.mail import threads
from waypost.core.search import facets, finding
from waypost.store.search.index import Source
from waypost.store.search.queries import Query
from waypost.store.sql.statements import one_of, row_exists, unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import spaces
from waypost.store.tables.mail import (
    IS_OPEN,
    IS_UNREAD,
    IS_UNSEEN,
    message_readers,
    messages,
    obligations,
    thread_members,
    withheld_messages,
)
from waypost.store.tables.teamwork import group_members

Mark = Literal["unread", "owed", "unseen"]
_MARKS = {"unread": IS_UNREAD, "owed": IS_OPEN, "unseen": IS_UNSEEN}
# With this few unread or owed messages, testing each against the filters is quicker than using another index.
_FEW = 50
_space_id = select(spaces.c.space_id).where(spaces.c.number == bindparam("space_number")).scalar_subquery()
_time, _IN_SPACE = messages.c.committed_at, select(messages.c.position).where(messages.c.space_id == _space_id).limit(1)
_FIRST_SINCE = _IN_SPACE.where(_time >= bindparam("since")).order_by(_time, messages.c.position)
_LAST_UNTIL = _IN_SPACE.where(_time <= bindparam("until")).order_by(_time.desc(), messages.c.position.desc())
Index = Literal["search", "thread", "recipient", "reader", "sender", "space"]


class Selection(NamedTuple):
    """Messages that pass every filter given."""

    sender_id: str | None = None
    recipient_id: str | None = None
    # What this Actor may read: see `involves_party`.
    party_id: str | None = None
    thread_id: str | None = None
    kind: str | None = None
    # Of the obligation of `recipient_id`.
    mark: Mark | None = None
    query: str | None = None
    metadata: dict[str, Any] | None = None
    # What this group or Actor may read without being a recipient.
    reader_id: str | None = None
    # Leaves out the tasks that `recipient_id` has claimed, which came to it after their place in the feed.
    without_claimed: bool = False
    # These never decide which index is used. They only filter the rows that it gives.
    sender_ids: list[str] | None = None
    thread_ids: list[str] | None = None
    # Timestamps, both included.
    since: str | None = None
    until: str | None = None


def scan(tx: Transaction, wanted: Selection, bounds: dict[str, int], size: int, *, oldest_first: bool) -> list[int]:
    given = {name: value for name, value in wanted._asdict().items() if value}
    if wanted.since or wanted.until:
        bounds = _narrowed_by_time(tx, wanted, bounds)
    index = _index_for(tx, wanted, bounds)
    if index == "space" and wanted.party_id:
        return _scan_party(tx, wanted, bounds, size, oldest_first)
    if index != "search":
        return tx.scalars(
            _statement(index, None, frozenset(given), wanted.mark, oldest_first), **given, **bounds, size=size
        )
    query = _search_query(tx, wanted, positions.space_number_of(bounds["after"]))
    if wanted.query and not query.terms:
        return []

    def statement(source: Source | None) -> Select[Any]:
        return _statement("search" if source else "space", source, frozenset(given), wanted.mark, oldest_first)

    options = {"oldest_first": oldest_first, "tables_know_facets": not wanted.metadata}
    return finding.keys(tx, "mail", query, statement, given, bounds, size, **options)


def _narrowed_by_time(tx: Transaction, wanted: Selection, bounds: dict[str, int]) -> dict[str, int]:
    """Positions follow the clock, so a span of time is a range of any index."""
    space = {"space_number": positions.space_number_of(bounds["after"])}
    after, before = bounds["after"], bounds["before"]
    if wanted.since:
        after = max(after, (tx.scalar(_FIRST_SINCE, **space, since=wanted.since) or before - 1) - 1)
    if wanted.until:
        before = min(before, (tx.scalar(_LAST_UNTIL, **space, until=wanted.until) or after) + 1)
    return {"after": after, "before": before}


def _index_for(tx: Transaction, wanted: Selection, bounds: dict[str, int]) -> Index:
    if wanted.reader_id:
        return "reader"
    if wanted.query or wanted.metadata:
        return "search"
    if wanted.mark and (wanted.sender_id or wanted.party_id or wanted.thread_id or wanted.kind):
        marked = Selection(recipient_id=wanted.recipient_id, mark=wanted.mark)
        if len(scan(tx, marked, bounds, _FEW, oldest_first=True)) < _FEW:
            return "recipient"
    # Two common filters may have little in common, and the search index intersects them without a scan.
    if wanted.thread_id:
        return "search" if wanted.kind or wanted.sender_id else "thread"
    if wanted.kind or sum(map(bool, (wanted.sender_id, wanted.recipient_id, wanted.party_id))) > 1:
        return "search"
    return "recipient" if wanted.recipient_id else "sender" if wanted.sender_id else "space"


def _scan_party(tx: Transaction, wanted: Selection, bounds: dict[str, int], size: int, oldest_first: bool) -> list[int]:
    actor_id, times = cast(str, wanted.party_id), {"since": wanted.since, "until": wanted.until}
    parts = [(Selection(sender_id=actor_id), bounds), (Selection(recipient_id=actor_id), bounds)]
    parts += [(Selection(reader_id=each, party_id=actor_id), bounds) for each in _with_groups(tx, actor_id)]
    for thread_id, through in threads.histories(tx, actor_id).items():
        parts.append((Selection(thread_id=thread_id), bounds | {"before": min(bounds["before"], through + 1)}))
    found = {
        position
        for part, within in parts
        for position in scan(tx, part._replace(**times), within, size, oldest_first=oldest_first)
    }
    return sorted(found, reverse=not oldest_first)[:size]


def _with_groups(tx: Transaction, actor_id: str) -> list[str]:
    return [actor_id, *groups.ids_of(tx, actor_id)]


def _search_query(tx: Transaction, wanted: Selection, space_number: int) -> Query:
    singles = (
        (facets.sender, wanted.sender_id),
        (facets.thread, wanted.thread_id),
        (facets.kind, wanted.kind),
    )
    choices = [[facet(value)] for facet, value in singles if value]
    choices += [[word] for word in facets.metadata(wanted.metadata)]
    if wanted.recipient_id:
        # A claimed task is indexed under its group.
        choices.append([*map(facets.recipient, _with_groups(tx, wanted.recipient_id))])
    # A query of PostgreSQL's index may have only one list of alternative words, so add this only if it has none.
    if (party_id := wanted.party_id) and all(len(words) == 1 for words in choices):
        histories = map(facets.thread, threads.histories(tx, party_id))
        readers = map(facets.recipient, _with_groups(tx, party_id))
        choices.append([facets.sender(party_id), *readers, *histories])
    return Query(finding.terms_with_senders(tx, space_number, wanted.query) if wanted.query else [], choices)


@cache
def _statement(
    index: Index, source: Source | None, given: frozenset[str], mark: Mark | None, oldest_first: bool
) -> Select[Any]:
    """The tables decide what passes; the search index only proposes, so it can never widen what someone sees."""
    message, obligation = messages.c, obligations.c
    to_recipient = [obligation.recipient_id == bindparam("recipient_id"), *([_MARKS[mark]] if mark else [])]
    to_recipient += [obligation.claimed_at.is_(None)] if "without_claimed" in given else []
    on_message: list[ColumnElement[bool]] = [
        (message[column] if index == leads else unindexed(message[column])) == bindparam(name)
        for name, column, leads in _COLUMN_FILTERS
        if name in given
    ]
    on_message += [one_of(unindexed(message[column]), name) for name, column in _LIST_FILTERS if name in given]
    on_message += finding.within_times(message.committed_at, given)
    if "query" in given:
        # Its sender's name would otherwise still find it.
        on_message.append(message.erased_at.is_(None))
    if "party_id" in given:
        on_message.append(involves_party())
    if "recipient_id" in given and index != "recipient":
        on_message.append(row_exists(obligations, obligation.position == message.position, *to_recipient))

    if index in ("search", "recipient", "reader"):
        reader = message_readers.c
        position = source.key if source else reader.position if index == "reader" else obligation.position
        by_reader = [reader.reader_id == bindparam("reader_id")]
        conditions: list[Any] = [source.condition] if source else by_reader if index == "reader" else to_recipient
        if on_message:
            conditions.append(row_exists(messages, message.position == position, *on_message))
    else:
        position, conditions = message.position, on_message
    return (
        select(position)
        .where(*conditions, positions.between_bounds(position))
        .order_by(position if oldest_first else position.desc())
        .limit(bindparam("size"))
    )


_COLUMN_FILTERS = (("sender_id", "producer_id", "sender"), ("thread_id", "thread_id", "thread"), ("kind", "kind", None))
_LIST_FILTERS = (("sender_ids", "producer_id"), ("thread_ids", "thread_id"))


def involves_party(parameter: str = "party_id") -> ColumnElement[bool]:
    """Whether the Actor sent the message, was sent it or holds it, or may read it through a thread, group or share."""
    message, party_id = messages.c, bindparam(parameter)
    received, member = obligations.alias("received"), thread_members.c
    reader, withheld = message_readers.alias("reader"), withheld_messages.c
    is_in_group = exists().where(group_members.c.group_id == reader.c.reader_id, group_members.c.actor_id == party_id)
    is_withheld = exists().where(withheld.actor_id == party_id, withheld.position == reader.c.position)
    return or_(
        unindexed(message.producer_id) == party_id,
        row_exists(received, received.c.position == message.position, received.c.recipient_id == party_id),
        exists()
        .where(
            member.thread_id == message.thread_id,
            member.actor_id == party_id,
            member.history_through >= message.position,
        )
        .correlate(messages),
        exists()
        .where(
            reader.c.position == message.position,
            (unindexed(reader.c.reader_id) == party_id)
            | (is_in_group.correlate(reader) & ~is_withheld.correlate(reader)),
        )
        .correlate(messages),
    )
