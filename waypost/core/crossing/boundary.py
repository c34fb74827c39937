"""Who may write out, in whose name, and what may not leave. A refusal comes before anything is stored."""

from collections.abc import Iterable

from waypost.contract.errors import WaypostError, forbidden, invalid
from waypost.core.crossing import crossed
from waypost.core.identity import actors, groups
from waypost.core.identity.actors import is_outside
from waypost.core.identity.callers import Principal
from waypost.core.mail import messages, threads
from waypost.core.mail.addressing import Addressee
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.crossing import CrossedAddress
from waypost.store.tables.links import Link
from waypost.store.tables.mail import Message, Obligation
from waypost.store.tables.teamwork import Dependency


def is_group(tx: Transaction, actor_id: str) -> bool:
    """Whether it stands for a peer's group, whose members only the peer knows."""
    return is_outside(actor_id) and crossed.outsider(tx, actor_id).kind == "group"


def by_link(tx: Transaction, actor_ids: Iterable[str]) -> dict[str, list[str]]:
    """The outside ones among these."""
    found: dict[str, list[str]] = {}
    for actor_id in filter(is_outside, actor_ids):
        found.setdefault(crossed.link_id_of(tx, actor_id), []).append(actor_id)
    return found


def speaker(tx: Transaction, link_id: str, sender_id: str, original: Message | None) -> str | None:
    """The shared Actor or group in whose name a message goes out. What came through a group is answered as it."""
    before = original and crossed.at(tx, link_id, original.position)
    through: list[str] = []
    if original and before:
        rows = tx.find(CrossedAddress, position=original.position)
        through = [before.speaker_id] if before.speaker_id else list(dict.fromkeys(row.shared_id for row in rows))
    names = [] if sender_id in through else [each for each in through if _speaks_for(tx, sender_id, each, original)]
    return next((each for each in (*names, sender_id) if crossed.is_shared(tx, link_id, each)), None)


def _speaks_for(tx: Transaction, sender_id: str, shared_id: str, original: Message | None) -> bool:
    """One who has left a group may still answer what it got as a member."""
    own = original and tx.get(Obligation, position=original.position, recipient_id=sender_id)
    return groups.has_member(tx, shared_id, sender_id) or bool(own and shared_id in crossed.addresses_of(tx, own))


def obstacle(
    tx: Transaction, sender_id: str, outsider_id: str, original: Message | None, member_ids: list[str]
) -> WaypostError | None:
    """Why the sender can't write to this outside Actor, in a thread that has these members."""
    link, handle = tx.one(Link, link_id=crossed.link_id_of(tx, outsider_id)), actors.handle_of(tx, outsider_id)
    if link.ended_at:
        return forbidden(f"The link to {link.name} has been removed, so nothing can reach @{handle}.").because(
            "link_gone", handle=handle
        )
    is_answer = original and outsider_id in _parties(tx, original) and speaker(tx, link.link_id, sender_id, original)
    if not (is_answer or crossed.is_shared(tx, link.link_id, sender_id)):
        sender = actors.handle_of(tx, sender_id)
        return forbidden(
            f"@{handle} is on another server, and @{sender} is not shared with {link.name}, so nothing was stored. "
            "Ask the owner to share it. A shared group's member may reply to what came through that group."
        ).because("stays_home", handle=sender, link=link.name)
    in_thread, answered = by_link(tx, member_ids), by_link(tx, [original.producer_id] if original else [])
    if any(links and link.link_id not in links for links in (in_thread, answered)):
        return _third_server(handle)
    return None


def may_follow_up(tx: Transaction, sender_id: str, asked: Obligation) -> bool:
    """Whether the sender may write to the outside recipient of an obligation, about that."""
    return not obstacle(tx, sender_id, asked.recipient_id, tx.one(Message, position=asked.position), [])


def _parties(tx: Transaction, message: Message) -> set[str]:
    rows = tx.find(Obligation, position=message.position)
    return {message.producer_id, *(actor_id for row in rows for actor_id in (row.asker_id, row.recipient_id))}


def require_may_leave(tx: Transaction, space_id: str, draft: messages.Draft) -> None:
    outsider_ids = [each for each in draft.recipient_ids if is_outside(each)]
    if not outsider_ids:
        return
    original = tx.get(Message, message_id=draft.in_reply_to) if draft.in_reply_to else None
    member_ids = threads.member_ids(tx, space_id, draft.thread_id) if draft.thread_id else []
    for outsider_id in outsider_ids:
        if refusal := obstacle(tx, draft.sender_id, outsider_id, original, member_ids):
            raise refusal
        if len(draft.recipient_ids) > 1 and draft.expect not in ("nothing", "read") and is_group(tx, outsider_id):
            raise _asked_alone(actors.handle_of(tx, outsider_id))


def require_forwardable(tx: Transaction, draft: messages.Draft) -> None:
    """A forward names its authors and repeats their words, so each of them must be one whom the peer may hear."""
    for outsider_id in filter(is_outside, draft.recipient_ids):
        _require_authors_shared(tx, outsider_id, draft.quoted_id)


def _require_authors_shared(tx: Transaction, outsider_id: str, quoted_id: str | None) -> None:
    link_id = crossed.link_id_of(tx, outsider_id)
    while quoted := quoted_id and tx.get(Message, message_id=quoted_id):
        author_id = quoted.producer_id
        if is_outside(author_id) and crossed.link_id_of(tx, author_id) != link_id:
            raise _third_server(actors.handle_of(tx, outsider_id))
        if not (is_outside(author_id) or crossed.is_shared(tx, link_id, author_id)):
            author, name = actors.handle_of(tx, author_id), tx.one(Link, link_id=link_id).name
            raise forbidden(
                f"This passes on what @{author} wrote, who is not shared with {name}, so nothing was stored."
            ).because("stays_home", handle=author, link=name)
        quoted_id = quoted.quoted_id
    # A whole chain ends with a message that quotes nothing, or with a result that quotes its own file.
    if quoted_id and not quoted_id.startswith("blb_"):
        raise forbidden(
            "This passes on a message that has been pruned. Its author may not be shared, so nothing was stored."
        ).because("author_pruned")


def require_assignable(tx: Transaction, named: list[Addressee], assign: str | None) -> None:
    """For a task, or whatever names an `assign`, with an outside Actor among those named."""
    outside = next(each for each in named if each.kind == "outside")
    if assign == "each" and is_group(tx, outside.actor_id):
        raise _asked_alone(outside.handle)
    if len(named) > 1 and (assign == "any" or (assign is None and any(each.is_group for each in named))):
        raise invalid(
            f"@{outside.handle} is on another server, so it can't be one of several who may claim a task. "
            'Send it a task of its own, or set `assign` to "each".'
        ).because("outside_alone", handle=outside.handle)


def require_no_dependencies(tx: Transaction, recipient_ids: list[str]) -> None:
    if outsider_id := next(filter(is_outside, recipient_ids), None):
        handle = actors.handle_of(tx, outsider_id)
        raise invalid(
            f"@{handle} is on another server, and a task that waits for others (`after`) can't cross a link. "
            "Send it once they are done, with what it needs of their results."
        ).because("outside_dependencies", handle=handle)


def require_reassignable(
    tx: Transaction, reviser: Principal, obligation: Obligation, outsider_id: str, *, has_earlier_rounds: bool
) -> None:
    """The copy goes out in its first sender's name, and alone."""
    if tx.find(Dependency, position=obligation.position):
        require_no_dependencies(tx, [outsider_id])
    if has_earlier_rounds:
        handle = actors.handle_of(tx, outsider_id)
        raise invalid(
            f"This was reopened, and its earlier rounds can't cross to @{handle}. Cancel it, and send a new one."
        ).because("outside_rounds", handle=handle)
    if refusal := obstacle(tx, reviser.actor_id, outsider_id, None, [obligation.recipient_id]):
        raise refusal
    copy = messages.draft_of(tx, tx.one(Message, position=obligation.position))
    copy.recipient_ids = [outsider_id]
    require_may_leave(tx, reviser.space_id, copy)
    require_forwardable(tx, copy)


def _asked_alone(handle: str) -> WaypostError:
    return invalid(
        f"@{handle} is a group on another server. A question or task goes to it alone, and one member's answer ends it."
    ).because("outside_alone", handle=handle)


def _third_server(handle: str) -> WaypostError:
    return forbidden(
        f"This thread or message is shared with one linked server, and @{handle} is on another, so nothing was stored. "
        "Write to it in a new thread, in your own words."
    ).because("third_server", handle=handle)
