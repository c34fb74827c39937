"""A host's permission prompt, as a choice for the owner. It stands only while its asker says that it still waits."""

from pathlib import PureWindowsPath

from waypost.contract import limits, permission_text
from waypost.contract import obligations as wire
from waypost.contract.errors import invalid
from waypost.contract.operations import agent
from waypost.contract.permission_text import ToolCall, shortened, visible
from waypost.core.identity.callers import Principal
from waypost.core.mail import addressing, messages, send_limit
from waypost.core.mail.addressing import Addressee
from waypost.core.obligations import finding, obligations
from waypost.core.privacy import screening
from waypost.core.runtime.rules import writes
from waypost.core.tasks import leases
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.mail import Obligation

# By whether it was redacted, and whether it was cut.
_INPUT_STATES: dict[tuple[bool, bool], wire.PermissionInput] = {
    (False, False): "whole",
    (True, False): "redacted",
    (False, True): "cut",
    (True, True): "redacted_and_cut",
}


@writes(agent.ASK_PERMISSION, resource="message_id", resource_prefix="msg")
def ask(tx: Transaction, asker: Principal, request: wire.AskPermission) -> wire.PermissionRequest:
    # Never the default recipient, which may be another agent.
    [owner] = addressing.recipients(tx, asker, [asker.owner_id], None)
    send_limit.check(tx, asker)
    # Screen the input before it is marked and cut, since a rule might not match a secret that was changed so.
    given = messages.Draft(asker.actor_id, [owner.actor_id], request.tool, request.folder, metadata=request.input)
    screened = [_screen(tx, asker, owner, given)]
    whole = _made_visible(ToolCall(given.subject, given.text, given.metadata or {}))
    shown = shortened(whole, limits.MAX_SHOWN_INPUT_CHARACTERS)

    # This kind of path splits at either kind of slash.
    subject = messages.clipped_subject(f"{shown.tool} · {PureWindowsPath(shown.folder).name or shown.folder}")
    draft = messages.Draft(asker.actor_id, [owner.actor_id], subject, permission_text.write(shown), kind="question")
    # And again as it is stored, where a rule may match across a name and its value.
    screened.append(_screen(tx, asker, owner, draft))
    redactions = [each for each in screened if each and each.hits]
    draft.expect, draft.options = "choice", [permission_text.ALLOW, permission_text.DENY]
    # Marking two names may have made them alike, which leaves only one.
    is_cut = request.is_cut or shown != whole or len(whole.input) < len(request.input)
    draft.terms = {"permission_input": _INPUT_STATES[bool(redactions), is_cut], "timer_at": _lease_end(tx)}

    published = messages.publish(tx, asker, draft, clock.related_id("msg", tx.attempt.submission_id))
    for redaction in redactions:
        redaction.record(tx, published.message_id)
    tx.signals.add(obligations.DEADLINES_CHANGED)
    leases.renew_all(tx, asker.actor_id)
    return wire.PermissionRequest(message_id=published.message_id, obligation_id=published.obligation_ids[0])


@writes(agent.RENEW_PERMISSION, recorded=False)
def renew(tx: Transaction, asker: Principal, request: wire.RenewPermission) -> wire.PermissionRequest:
    asked, *_ = finding.for_asker(tx, asker, request.obligation_id)
    if not asked.permission_input:
        raise invalid("This is no permission request. A task's lease is renewed by `progress`.")
    if asked.status != "open":
        raise finding.closed(asked, "Ask again if the prompt still stands.")
    obligations.change(tx, asked, timer_at=_lease_end(tx))
    message_id = messages.head_at(tx, asked.position).message_id
    return wire.PermissionRequest(message_id=message_id, obligation_id=asked.obligation_id)


def note_answer(tx: Transaction, asked: Obligation, answer: messages.Draft, published: messages.Published) -> None:
    """The host gets the answer, so as unread mail it would cost the agent a turn for nothing.

    But no host takes words with an Allow, so one that has a note stays unread.
    """
    if not (answer.note and answer.text.strip() == permission_text.ALLOW):
        delivery = tx.one(Obligation, position=published.position, recipient_id=asked.asker_id)
        obligations.change(tx, delivery, out_of_unread=True)


def _screen(tx: Transaction, asker: Principal, owner: Addressee, draft: messages.Draft) -> screening.Screened | None:
    """It leaves `draft` as the rules do."""
    if screened := screening.screen_message(tx, asker, [owner], draft, []):
        for name, value in screened.fields.items():
            setattr(draft, name, value)
    return screened


def _made_visible(call: ToolCall) -> ToolCall:
    fields = {visible(name): visible(value, keep="\n\t") for name, value in call.input.items()}
    return ToolCall(visible(call.tool), visible(call.folder), fields)


def _lease_end(tx: Transaction) -> str:
    return clock.later(tx.now, limits.PERMISSION_LEASE_SECONDS)
