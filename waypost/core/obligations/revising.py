"""obligation.revise: its asker cancels, reopens, accepts or reassigns an obligation."""

from collections.abc import Callable

from waypost.contract import limits
from waypost.contract.errors import forbidden, invalid, too_large
from waypost.contract.obligations import Revise, RevisedObligation
from waypost.contract.operations import agent
from waypost.core.crossing import boundary, departures
from waypost.core.identity import groups, spaces
from waypost.core.identity.actors import is_outside
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, outgoing, send_limit, sharing
from waypost.core.obligations import closing, finding, obligation_views, obligations, passing_on
from waypost.core.privacy import earlier_mail
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.rules import writes
from waypost.core.tasks import lapsing, leases, notes
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, Obligation

# Where the owner stands in, the asker gets the same message as the holder.
_STOP = "If you were working on it, stop."


def _is_about_one(_asker: Principal, request: Revise) -> bool:
    return request.action != "cancel" or not request.obligation_id.startswith("msg_")


@writes(agent.REVISE, resource="obligation_id", quick=_is_about_one)
def revise(tx: Transaction, asker: Principal, request: Revise) -> RevisedObligation:
    obligation, *others = _meant(finding.for_asker(tx, asker, request.obligation_id), request)
    if request.action in ("cancel", "reopen") and not (request.note or "").strip():
        raise invalid(
            f"`note` is required to {request.action}, and is missing or empty. Tell the recipient why."
        ).because("say_why")
    if request.due_in_seconds and request.action != "reopen":
        raise invalid("`due_in_seconds` goes only with `reopen`. Leave it out.")
    if request.to and request.action != "reassign":
        raise invalid("`to` goes only with `reassign`. Leave it out.")
    if obligation.permission_input and request.action != "cancel":
        raise invalid("A permission request is answered by the owner alone, and once. It can only be cancelled.")
    if is_outside(obligation.asker_id) and request.action != "cancel":
        raise forbidden("This was asked from another server. Here it can only be cancelled, or declined.").because(
            "asked_outside"
        )
    asked_anew = carry_out(tx, asker, request, obligation, *others)
    if request.action == "cancel":
        for each in (obligation, *others):
            departures.ending(tx, each, "cancelled")
    revised = obligations.by_id(tx, obligation.obligation_id)
    return RevisedObligation(
        **obligation_views.answer_fields(tx, revised, with_results=asker.reads_mail),
        new_message_id=asked_anew.message_id if asked_anew else None,
        new_obligation_id=asked_anew.obligation_ids[0] if asked_anew else None,
    )


def carry_out(tx: Transaction, asker: Principal, request: Revise, *meant: Obligation) -> messages.Published | None:
    """Returns what it asks anew, if anything. Only a cancellation is about several."""
    return _ACTIONS[request.action](tx, asker, request, *meant)


def _meant(asked: list[Obligation], request: Revise) -> list[Obligation]:
    """To cancel a message is to cancel it for all who still owe it. Any other action is about one recipient."""
    if request.action == "cancel":
        asked = [each for each in asked if each.status in obligations.LIVE] or asked[:1]
    if len(asked) > (limits.MAX_RECIPIENTS if request.action == "cancel" else 1):
        raise invalid(
            f"This message has {len(asked)} recipients, each with an obligation of its own. Give the `obligation_id` "
            "of one, from your commitments."
        )
    return asked


def _cancel(tx: Transaction, asker: Principal, request: Revise, first: Obligation, *others: Obligation) -> None:
    if first.status not in obligations.LIVE:
        raise finding.closed(first)
    told_id = None if first.permission_input else _tell(tx, asker, request, first, request.note or "", *others)
    for obligation in (first, *others):
        closed_by_id = told_id if _to_tell(tx, asker, obligation) else None
        if closed_by_id is None:
            _add_note(tx, asker, request, obligation)
        closing.end(tx, asker.space_id, obligation, "cancelled", closed_by_message_id=closed_by_id)
    departures.revision(tx, "cancel", [first, *others], told_id)


def _accept(tx: Transaction, asker: Principal, request: Revise, obligation: Obligation) -> None:
    if obligation.status not in obligations.LIVE:
        raise finding.closed(obligation)
    if obligation.status != "submitted":
        if obligation.needs_acceptance:
            raise invalid(
                f"This task is still {obligation.status}, and has no result yet. Accept it once one comes."
            ).because("nothing_to_accept")
        raise invalid(
            "This has no result that waits to be accepted. Only a task with `needs_acceptance` gets one."
        ).because("nothing_to_accept")
    told_id = _tell(tx, asker, request, obligation, request.note or "") if (request.note or "").strip() else None
    closing.end(tx, asker.space_id, obligation, "closed")
    departures.revision(tx, "accept", [obligation], told_id)


def _reopen(tx: Transaction, asker: Principal, request: Revise, obligation: Obligation) -> messages.Published | None:
    due_at = clock.later(tx.now, request.due_in_seconds) if request.due_in_seconds else None
    if obligation.status == "stalled":
        _add_note(tx, asker, request, obligation)
        lapsing.set_free(tx, obligation, lapses=0, **{"due_at": due_at, "notice_due_at": due_at} if due_at else {})
        tx.signals.add(obligations.DEADLINES_CHANGED)
        departures.revision(tx, "resume", [obligation], due_at=due_at)
        return None
    if obligation.status in ("open", "unclaimed", "blocked"):
        raise invalid(f"This obligation is still {obligation.status}, so there is nothing to reopen.").because(
            "still_open"
        )
    if obligation.expect == "nothing":
        raise invalid("This message asked for nothing, so there is nothing to reopen. Send a task or a question.")
    if obligation.status in finding.SUPERSEDED:
        raise finding.closed(obligation)

    # A group's task goes back to whoever worked on it, under a new lease, so that it can lapse to the group again.
    recipient = addressing.by_id(tx, asker.space_id, obligation.recipient_id)
    group = addressing.by_id(tx, asker.space_id, obligation.group_id) if obligation.group_id else None
    if group and group.disabled:
        # The owner has removed the group, so the task is its worker's alone.
        group = None
    terms = passing_on.terms_of_successor(tx, obligation, group.actor_id if group else None, is_free=False)
    if group and terms["status"] == "open" and _may_hold(tx, recipient, group):
        terms |= {"lease_seconds": limits.DEFAULT_LEASE_SECONDS, "holder_called_at": tx.now}
    elif group:
        recipient, terms = group, passing_on.terms_of_successor(tx, obligation, group.actor_id, is_free=True)
    # No grant names a pool, so it takes one for each of its members.
    written_to = addressing.members(tx, group.actor_id) if group and group.is_pool else [group or recipient]
    if not group and recipient.disabled and addressing.is_granted(tx, asker, recipient.actor_id):
        # It waits there until it is reassigned or moved. Refusing would leave its dependants blocked for good.
        written_to = []
    addressing.recipients(tx, asker, [each.actor_id for each in written_to], asker.actor_id)
    send_limit.check(tx, asker)

    original = tx.one(Message, position=obligation.position)
    draft = _draft(asker, request, original, obligation, [recipient.actor_id], request.note or "")
    draft.kind, draft.expect, draft.due_at = original.kind, obligation.expect, due_at
    draft.asker_id, draft.terms = obligation.asker_id, terms
    if original.options:
        draft.options, draft.quoted_id = from_json(original.options), original.message_id
    if group:
        draft.reader_ids, draft.addressed_ids = [group.actor_id], [recipient.actor_id]
    asked = outgoing.publish(tx, asker, [recipient], draft, [])
    successor = passing_on.carry_over(tx, asker.space_id, obligation, asked)
    if successor.lease_seconds:
        leases.renew(tx, successor)
    closing.end(tx, asker.space_id, obligation, "reopened", successor_id=successor.obligation_id)
    if obligation.expect in leases.QUESTIONS:
        leases.follow_question(tx, obligation.asker_id, successor.position)
    departures.revision(tx, "reopen", [obligation], asked.message_id, due_at)
    return asked


def _may_hold(tx: Transaction, worker: addressing.Addressee, group: addressing.Addressee) -> bool:
    return not worker.disabled and groups.has_member(tx, group.actor_id, worker.actor_id)


def _reassign(tx: Transaction, asker: Principal, request: Revise, obligation: Obligation) -> messages.Published | None:
    if obligation.status not in obligations.LIVE or obligation.status == "submitted":
        if obligation.expect == "nothing":
            raise finding.closed(obligation)
        raise finding.closed(obligation, "Reopen it first, and then reassign the new one that this gives you.")
    named = addressing.find(tx, asker.space_id, request.to) if request.to else None
    if obligation.group_id and (request.to is None or (named and named.actor_id == obligation.group_id)):
        _add_note(tx, asker, request, obligation)
        text = request.note or f"This task was released to its group. {_STOP}"
        was_free = obligation.recipient_id == obligation.group_id and obligation.status != "stalled"
        is_news = request.note or not was_free or is_outside(obligation.recipient_id)
        told_id = _tell(tx, asker, request, obligation, text) if is_news else None
        departures.revision(tx, "release", [obligation], told_id)
        lapsing.set_free(tx, obligation, lapses=0)
        tx.signals.add(asker.space_id)
        return None
    if request.to is None:
        raise invalid(
            "`to` is required: this was sent to one recipient, so there is no group to release it to."
        ).because("name_recipient")

    [recipient] = addressing.recipients(tx, asker, [request.to], None)
    _require_fit(tx, obligation, recipient)
    send_limit.check(tx, asker)
    space = spaces.get(tx, asker.space_id)
    readers = addressing.readers_in(tx, recipient.actor_id) if recipient.is_group else [recipient]
    # A reopened task's own message says only what is to change, so the earlier rounds go with it.
    earlier = [each.position for each in obligations.predecessors(tx, obligation) if each.status == "reopened"]
    if recipient.kind == "outside":
        boundary.require_reassignable(tx, asker, obligation, recipient.actor_id, has_earlier_rounds=bool(earlier))
    earlier_mail.require_clean(tx, space, readers, [*earlier, obligation.position])
    _add_note(tx, asker, request, obligation, [reader.actor_id for reader in readers])
    next_holder = "another" if is_outside(obligation.recipient_id) else f"@{recipient.handle}"
    text = request.note or f"This went on to {next_holder}. {_STOP}"
    departures.revision(tx, "cancel", [obligation], _tell(tx, asker, request, obligation, text))
    for position in earlier:
        sharing.share(tx, tx.one(Message, position=position), recipient.actor_id)
    copy = passing_on.pass_on(tx, space, obligation, recipient)
    departures.mail(tx, copy.position, [recipient.actor_id], is_copy=True)
    return copy


def _require_fit(tx: Transaction, obligation: Obligation, recipient: addressing.Addressee) -> None:
    if (recipient.is_group or boundary.is_group(tx, recipient.actor_id)) and obligation.expect != "result":
        raise invalid(f"@{recipient.handle} is a group, and only a task can go to one. Name one recipient.").because(
            "is_group", handle=recipient.handle
        )
    if recipient.actor_id == obligation.asker_id:
        raise invalid(f"@{recipient.handle} asked for this, so it can't also owe it. Cancel it instead.").because(
            "asker_cannot_owe", handle=recipient.handle
        )
    own = obligations.get(tx, obligation.position, recipient.actor_id)
    if own and own.status in obligations.LIVE:
        raise invalid(f"@{recipient.handle} has this already. Name another in `to`, or cancel it.").because(
            "has_it_already", handle=recipient.handle
        )
    if not (recipient.can_read or recipient.is_group):
        raise invalid(
            f"No token lets @{recipient.handle} read mail, so it could never see this. Name another in `to`."
        ).because("cannot_read", handle=recipient.handle)


_ACTIONS: dict[str, Callable[..., messages.Published | None]] = {
    "cancel": _cancel,
    "reopen": _reopen,
    "accept": _accept,
    "reassign": _reassign,
}


def _to_tell(tx: Transaction, asker: Principal, obligation: Obligation) -> list[str]:
    """Whoever holds it, and its asker if the owner stands in for that. Only a shared owner's words go out."""
    if is_outside(obligation.recipient_id):
        is_told = boundary.may_follow_up(tx, asker.actor_id, obligation)
    else:
        is_told = not obligation.out_of_unread or obligation.progress >= obligations.READ
    told_ids = [obligation.recipient_id] if is_told else []
    stands_in = obligation.asker_id not in (asker.actor_id, *told_ids) and not is_outside(obligation.asker_id)
    return [*told_ids, obligation.asker_id] if stands_in else told_ids


def _tell(
    tx: Transaction, asker: Principal, request: Revise, obligation: Obligation, text: str, *others: Obligation
) -> str | None:
    """Write one message, which also serves for `others` of the same request. Returns its id, if anyone is told."""
    told_ids = list(dict.fromkeys(told_id for each in (obligation, *others) for told_id in _to_tell(tx, asker, each)))
    if not told_ids:
        return None
    original = messages.head_at(tx, obligation.position)
    draft = _draft(asker, request, original, obligation, told_ids, text)
    if others:
        # For each who is told, the message's id names her own obligation.
        draft.metadata = {"obligation_id": original.message_id, "action": request.action}
    told = [addressing.by_id(tx, asker.space_id, actor_id) for actor_id in told_ids]
    return outgoing.publish(tx, asker, told, draft, []).message_id


def _add_note(
    tx: Transaction, asker: Principal, request: Revise, task: Obligation, reader_ids: list[str] | None = None
) -> None:
    if len((request.note or "").encode()) > limits.MAX_NOTE_BYTES:
        raise too_large("A `note` that stays with the task", limits.MAX_NOTE_BYTES, "bytes of UTF-8")
    notes.add(tx, asker, task, request.note, reader_ids or [])


def _draft(
    asker: Principal, request: Revise, original: Message, obligation: Obligation, recipient_ids: list[str], text: str
) -> messages.Draft:
    draft = messages.reply_to(original, asker.actor_id, recipient_ids, text)
    draft.metadata = {"obligation_id": obligation.obligation_id, "action": request.action}
    return draft
