"""Who gets a send, and in which thread: groups, replies to all, invitations, and tasks for whoever is free."""

from dataclasses import dataclass, field

from waypost.contract import limits, mail
from waypost.contract.errors import forbidden, invalid, not_found, too_large
from waypost.core.crossing import boundary
from waypost.core.identity import groups
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, threads
from waypost.core.mail.addressing import Addressee
from waypost.core.people import roles
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Message, Obligation


@dataclass(slots=True)
class Audience:
    # As the sender addressed it, with each group as one.
    named: list[Addressee]
    # Everyone who can read it now: those named, with each group's enabled members less the sender.
    reached: list[Addressee]
    thread_id: str | None
    invited_ids: list[str]
    # The handles of those whom `reply_all` had to leave out.
    not_reached: list[str]
    # For a task that goes to whoever is free: the group whose members may claim it.
    group_id: str | None = None
    # The members of that group, if it is a pool that has yet to be made.
    new_pool: dict[str, str] = field(default_factory=dict)
    # For a question to people: whether the first answer ends it for them all.
    is_answered_once: bool = False

    def address(self, draft: messages.Draft) -> None:
        group_ids = [each.actor_id for each in self.named if each.is_group]
        draft.recipient_ids = [self.group_id] if self.group_id else [each.actor_id for each in self.reached]
        draft.reader_ids = [self.group_id] if self.group_id else group_ids
        draft.addressed_ids = [each.actor_id for each in self.named] if draft.reader_ids else []


def of_send(
    tx: Transaction,
    sender: Principal,
    request: mail.Send,
    original: Message | None,
    owed: Obligation | None,
    expect: str,
) -> Audience:
    thread_id, members = _thread(tx, sender, request, original)
    invited = addressing.recipients(tx, sender, request.invite or [], None)
    addresses, not_reached = _addresses(tx, sender, request, original, owed, members)
    named = addressing.recipients(tx, sender, addresses, owed.asker_id if owed else None)
    if members:
        _require_members(tx, sender, [each for each in named if each not in invited], members)
    named += [each for each in invited if each not in named]
    if not named:
        left_out = ", ".join(f"@{handle}" for handle in not_reached)
        raise forbidden(f"Nobody else in this thread can be reached ({left_out or 'it has no other member'}).").because(
            "nobody_reachable"
        )

    audience = Audience(
        named, _expanded(tx, sender, named), thread_id, [each.actor_id for each in invited], not_reached
    )
    if (request.assign or expect == "result") and any(each.kind == "outside" for each in named):
        boundary.require_assignable(tx, named, request.assign)
        if len(named) == 1:
            is_claimed_there = expect == "result" and boundary.is_group(tx, named[0].actor_id)
            audience.group_id = named[0].actor_id if is_claimed_there else None
            return audience
    has_group = any(each.is_group for each in named)
    is_for_any = request.assign == "any" or (request.assign is None and has_group)
    is_to_people = bool(audience.reached) and all(each.is_person for each in audience.reached)
    audience.is_answered_once = is_for_any and is_to_people and expect in ("reply", "choice")
    if is_for_any and not audience.is_answered_once and (request.assign or expect == "result"):
        _assign_to_any(tx, sender, audience, expect)
    elif not audience.reached:
        raise invalid(f"@{named[0].handle} has no enabled member besides you, so nothing was stored.").because(
            "empty_group", handle=named[0].handle
        )
    elif len(audience.reached) > limits.MAX_GROUP_RECIPIENTS:
        raise too_large("The number of recipients in these groups", limits.MAX_GROUP_RECIPIENTS, "recipients")
    return audience


def record(tx: Transaction, space_id: str, audience: Audience, thread_id: str) -> None:
    """What publishing the message does not store by itself."""
    if audience.group_id and audience.new_pool:
        groups.make_pool(tx, space_id, audience.group_id, audience.new_pool)
    for actor_id in audience.invited_ids if audience.thread_id else []:
        threads.join(tx, thread_id, actor_id)


def _thread(
    tx: Transaction, sender: Principal, request: mail.Send, original: Message | None
) -> tuple[str | None, list[str]]:
    if original and request.thread_id not in (None, original.thread_id):
        raise invalid("`thread_id` is not the thread of `in_reply_to`. Leave it out.")
    thread_id = original.thread_id if original else request.thread_id
    if thread_id is None:
        if request.reply_all:
            raise invalid("`reply_all` needs `in_reply_to`. To tell everyone something new, write to `team`.")
        return None, []
    members = threads.member_ids(tx, sender.space_id, thread_id)
    if not members or not _may_post(tx, sender, sender.actor_id, members):
        if original and members:
            raise forbidden("You may read this message, but are not in its thread. Leave out `in_reply_to`.").because(
                "not_in_thread"
            )
        raise not_found("thread")
    return thread_id, members


def _may_post(tx: Transaction, sender: Principal, actor_id: str, members: list[str]) -> bool:
    return (
        actor_id in (*members, sender.owner_id)
        or not set(members).isdisjoint(groups.ids_of(tx, actor_id))
        or roles.is_an_owner(tx, sender.owner_id, actor_id)
    )


def _require_members(tx: Transaction, sender: Principal, recipients: list[Addressee], members: list[str]) -> None:
    for recipient in recipients:
        if not _may_post(tx, sender, recipient.actor_id, members):
            raise forbidden(
                f"@{recipient.handle} is not in this thread. Name it in `invite` to bring it in, with no earlier mail; "
                "or start a new thread: leave out `thread_id` and `in_reply_to`."
            ).because("recipient_not_in_thread", handle=recipient.handle)


def _addresses(
    tx: Transaction,
    sender: Principal,
    request: mail.Send,
    original: Message | None,
    owed: Obligation | None,
    members: list[str],
) -> tuple[list[str], list[str]]:
    """Whom the message is for, and the handles of those whom `reply_all` has to leave out."""
    given = request.recipient_ids or []
    if original and owed and owed.asker_id != original.producer_id:
        # A successor has taken over from whoever asked, and the answer is for the successor.
        former = addressing.by_id(tx, sender.space_id, original.producer_id)
        given = [owed.asker_id if addressing.find(tx, sender.space_id, each) == former else each for each in given]
    if not request.reply_all:
        return given or _default_recipients(tx, sender, original, owed), []

    answered = [owed.asker_id if owed else original.producer_id] if original else []
    everyone = dict.fromkeys([*answered, *members])
    others = [addressing.by_id(tx, sender.space_id, each) for each in everyone if each != sender.actor_id]
    others = [each for each in others if each.kind != "system" and not each.is_pool]
    reachable = [each for each in others if addressing.may_reach(tx, sender, each, owed.asker_id if owed else None)]
    reachable = [
        each
        for each in reachable
        if each.kind != "outside" or not boundary.obstacle(tx, sender.actor_id, each.actor_id, original, members)
    ]
    through_groups = {member.actor_id for member in _expanded(tx, sender, [g for g in reachable if g.is_group])}
    addresses = [each.actor_id for each in reachable if each.actor_id not in through_groups]
    return [*addresses, *given], [each.handle for each in others if each not in reachable]


def _default_recipients(
    tx: Transaction, sender: Principal, original: Message | None, owed: Obligation | None
) -> list[str]:
    if original is None:
        return [sender.default_recipient_id]
    if owed and original.producer_id != sender.actor_id:
        return [owed.asker_id]
    deliveries = (
        tx.find(Obligation, position=original.position) if original.kind == "task" or original.addressed_ids else []
    )
    if original.producer_id != sender.actor_id and all(each.asker_id != sender.actor_id for each in deliveries):
        return [original.producer_id]
    # A follow-up to one's own message is for those who got it, or for whoever has claimed it.
    holders = [each.recipient_id for each in deliveries if each.group_id and each.group_id != each.recipient_id]
    return holders or (original.addressed_ids or original.recipient_ids).split()


def _expanded(tx: Transaction, sender: Principal, named: list[Addressee]) -> list[Addressee]:
    reached: dict[str, Addressee] = {}
    for each in named:
        if each.is_group:
            members = addressing.members(tx, each.actor_id)
            reached |= {member.actor_id: member for member in members if member.actor_id != sender.actor_id}
        else:
            reached[each.actor_id] = each
    return list(reached.values())


def _assign_to_any(tx: Transaction, sender: Principal, audience: Audience, expect: str) -> None:
    if expect != "result":
        raise invalid('Only a task can go to whoever is free. Set `kind` to task, or `assign` to "each".').because(
            "only_tasks_are_claimed"
        )
    if len(audience.named) == 1 and audience.named[0].is_group:
        audience.group_id = audience.named[0].actor_id
        return
    members = {each.actor_id: each.handle for each in audience.reached if each.actor_id != sender.actor_id}
    if not members:
        raise invalid("Nobody but you is named, and you can't claim your own task. Name someone else.").because(
            "own_task"
        )
    audience.group_id, is_new = groups.pool_of(tx, sender.space_id, members)
    audience.new_pool = members if is_new else {}
