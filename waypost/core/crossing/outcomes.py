"""What becomes of mail that a peer has stored or refused."""

from waypost.contract import limits
from waypost.contract.errors import Code, WaypostError
from waypost.contract.receipts import Route
from waypost.core.crossing import crossed, outsiders
from waypost.core.feed import receipts
from waypost.core.identity import actors, spaces
from waypost.core.identity.actors import is_outside
from waypost.core.mail import addressing, messages, notices
from waypost.core.obligations import closing, obligations
from waypost.core.privacy import policy as policies
from waypost.core.tasks import dependants, leases
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.links import Link, Parcel
from waypost.store.tables.mail import Message, Obligation

_REASON_CHARACTERS = 500


def sent_over(tx: Transaction, link: Link, position: int) -> list[Obligation]:
    """A message's obligations for the handles of this link's peer."""
    rows = tx.find(Obligation, position=position)
    return [
        row for row in rows if is_outside(row.recipient_id) and crossed.link_id_of(tx, row.recipient_id) == link.link_id
    ]


def stored(tx: Transaction, link: Link, parcel: Parcel, path: Route) -> None:
    """The peer's server signs for storage, and for nothing further."""
    for message in messages.heads_at(tx, [parcel.position or 0]).values():
        for each in sent_over(tx, link, message.position):
            signer = outsiders.principal(tx, link, each.recipient_id)
            receipts.sign(tx, signer, receipts.Item.of_message(message), "received", path)
            if each.progress and each.path is None:
                # The far agent's receipt overtook its server's.
                obligations.change(tx, each, path=path)


def failed(tx: Transaction, link: Link, parcel: Parcel, refusal: WaypostError | None) -> None:
    """One notice for a message, however many of its recipients are there."""
    message = tx.get(Message, position=parcel.position)
    if message is None:
        return
    asked = sent_over(tx, link, message.position)
    for each in asked:
        if each.status in obligations.LIVE or each.expect == "nothing":
            closing.end(tx, link.space_id, each, "failed", out_of_unread=True)
    if refusal is None:
        # The link has ended, and each sender was told of all its mail at once.
        return
    to = ", ".join(f"@{handle}" for handle in sorted(actors.handles(tx, [row.recipient_id for row in asked]).values()))
    facts = {"message_id": message.message_id, "to": to, "link": link.name}
    space = spaces.get(tx, link.space_id)
    reader_id = notices.reader_for(space, addressing.by_id(tx, space.space_id, asked[0].asker_id))
    reason = _reason(tx, space, refusal, [reader_id, *(each.recipient_id for each in asked)])
    text = f"The server {link.name} refused {message.message_id}, for {to}. It gave as its reason: {reason}"
    if refusal.code != Code.OBLIGATION_CLOSED and (owed := _owe_again(tx, link, message)):
        text += f"\n\nYou owe {owed.obligation_id} again."
    facts |= {"code": refusal.code.value, "reason": reason}
    notices.send(tx, space, reader_id, "link_refused", f"Not delivered to {to}", text, message.thread_id, **facts)


def _reason(tx: Transaction, space: Space, refusal: WaypostError, party_ids: list[str]) -> str:
    """A notice passes no privacy rule, so where they apply the peer's own words are left out."""
    parties = (addressing.by_id(tx, space.space_id, actor_id) for actor_id in party_ids)
    if policies.selects(policies.of_space(tx, space.space_id), ((each.actor_id, each.kind) for each in parties)):
        return refusal.code.value
    return f'{refusal.code.value}, "{" ".join(refusal.message[:_REASON_CHARACTERS].split())}"'


def _owe_again(tx: Transaction, link: Link, answer: Message) -> Obligation | None:
    """A refused answer ends nothing, as at home: its asker is still waiting."""
    original = tx.get(Message, message_id=answer.in_reply_to) if answer.in_reply_to else None
    owed = obligations.get(tx, original.position, answer.producer_id) if original else None
    if not (owed and owed.closed_by_message_id == answer.message_id and is_outside(owed.asker_id)):
        return None
    is_shared = any(crossed.is_shared(tx, link.link_id, each) for each in crossed.addresses_of(tx, owed))
    if owed.expect == "read" or owed.status not in ("closed", "submitted", "declined", "failed") or not is_shared:
        return None
    unended = dict.fromkeys(("closed_by_message_id", "result_blob_id", "ended_at", "ended_position"))
    lease = {"lease_seconds": limits.DEFAULT_LEASE_SECONDS, "holder_called_at": tx.now} if owed.group_id else {}
    owed = obligations.change(tx, owed, status="open", **unended, **lease)
    dependants.review(tx, link.space_id, owed)
    return leases.renew(tx, owed)
