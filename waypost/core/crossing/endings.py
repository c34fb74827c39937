"""What is owed across a link ends when nobody can answer it any more: with the link, or with a handle's share."""

from collections import defaultdict
from typing import Any, Literal

from sqlalchemy import bindparam, select

from waypost.core.crossing import crossed, departures
from waypost.core.identity import spaces
from waypost.core.identity.actors import is_outside
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import closing
from waypost.store.sql.statements import unindexed
from waypost.store.sql.transaction import Transaction
from waypost.store.tables import mail
from waypost.store.tables.crossing import Outsider, outsiders
from waypost.store.tables.links import Link
from waypost.store.tables.mail import Obligation

Cause = Literal["link_ended", "link_unshared", "link_unshared_there", "link_cancelled_there"]
# Each one's subject, and how its text begins.
_NOTICES: dict[Cause, tuple[str, str]] = {
    "link_ended": (
        "The link to {link} has ended",
        "The link to {link} was removed. What that server had not confirmed will not be sent, and what was owed "
        "across the link has failed.",
    ),
    "link_unshared": (
        "No longer shared with {link}",
        "A handle is no longer shared with {link}, so what it asked or owed there has ended.",
    ),
    "link_unshared_there": (
        "{link} no longer shares a recipient",
        "The server {link} no longer shares a handle, so what that owed has failed.",
    ),
    "link_cancelled_there": ("Cancelled on {link}", "An owner of the server {link} cancelled what was asked there."),
}
_MOST_NAMED = 20

_obligation = mail.obligations.c
_LIVE = [
    select(mail.obligations).where(is_live, party == bindparam("actor_id"))
    for party in _obligation["recipient_id", "asker_id"]
    for is_live in (mail.IS_OPEN, mail.IS_PENDING)
]
_UNCONFIRMED = select(mail.obligations).where(
    outsiders.c.link_id == bindparam("link_id"),
    _obligation.recipient_id == outsiders.c.actor_id,
    unindexed(_obligation.progress) == 0,
    unindexed(_obligation.status) == "closed",
    unindexed(_obligation.expect) == "nothing",
)


def _live_across(tx: Transaction, link: Link) -> list[Obligation]:
    return [
        row
        for outsider in tx.find(Outsider, link_id=link.link_id)
        for statement in _LIVE
        for row in tx.rows(statement, actor_id=outsider.actor_id)
    ]


def end_with_link(tx: Transaction, link: Link) -> None:
    ended = [*_live_across(tx, link), *tx.rows(_UNCONFIRMED, link_id=link.link_id)]
    for each in ended:
        # No receipt can come any more, and unread mail is never pruned.
        closing.end(
            tx, link.space_id, each, "failed", out_of_unread=each.out_of_unread or is_outside(each.recipient_id)
        )
    tell(tx, link, ended, "link_ended")


def end_with_shares(tx: Transaction, link: Link, unshared_ids: set[str]) -> None:
    """Call it while they are still shared, since the peer is told in their name."""
    ended = []
    for each in _live_across(tx, link):
        if is_outside(each.asker_id):
            if unshared_ids.issuperset(crossed.addresses_of(tx, each)):
                ended.append(closing.end(tx, link.space_id, each, "failed"))
                departures.ending(tx, each, "failed")
        elif (record := crossed.at(tx, link.link_id, each.position)) and record.speaker_id in unshared_ids:
            ended.append(closing.end(tx, link.space_id, each, "cancelled"))
            departures.revision(tx, "cancel", [each])
    tell(tx, link, ended, "link_unshared")


def tell(tx: Transaction, link: Link, ended: list[Obligation], cause: Cause) -> None:
    """One notice for each of our Actors that asked or held any of these."""
    space = spaces.get(tx, link.space_id)
    by_reader: dict[str, set[int]] = defaultdict(set)
    for each in ended:
        party_id = each.recipient_id if is_outside(each.asker_id) else each.asker_id
        if party_id != each.group_id:
            by_reader[notices.reader_for(space, addressing.by_id(tx, space.space_id, party_id))].add(each.position)
    subject, text = (part.format(link=link.name) for part in _NOTICES[cause])
    for reader_id, positions in by_reader.items():
        heads = messages.heads_at(tx, sorted(positions)[:_MOST_NAMED]).values()
        named = ", ".join([*sorted(head.message_id for head in heads), *["…"] * (len(positions) > len(heads))])
        facts: dict[str, Any] = {"link": link.name, "count": len(positions), "messages": named}
        thread_id = next(iter(heads)).thread_id if len(positions) == 1 else None
        body = f"{text} This concerns {len(positions):,} of your messages: {named}"
        notices.send(tx, space, reader_id, cause, subject, body, thread_id, **facts)
