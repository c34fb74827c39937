"""How far a message got with one recipient: the six steps, who signed each, and what is still owed."""

from dataclasses import dataclass

from waypost.contract.obligations import DeliveryState, Obligation
from waypost.contract.receipts import Signature
from waypost.state.display import Action, Badge, Person
from waypost.state.mail.mail_rows import STATES, UNREAD
from waypost.state.obligations.revising import revisions
from waypost.state.obligations.task_facts import BoundFile, bound_file, running_lease_end, standing
from waypost.state.presenter import Presenter

_STATE_OF_STAGE: dict[str, DeliveryState] = {"read": "READ", "processed": "CONSUMED", "audited": "AUDITED"}


@dataclass(frozen=True)
class Step:
    code: str
    label: str
    meaning: str
    signer: str
    # Empty where nobody signed: a skipped step gets no invented time.
    signed_at: str = ""
    consumer_id: str = ""


@dataclass(frozen=True)
class Note:
    who: str
    text: str
    time: str


@dataclass(frozen=True)
class Track:
    obligation_id: str
    recipient: Person
    state: Badge
    status: Badge
    expects: str
    due_at: str
    steps: list[Step]
    # For mail that is still unread: the recipient's last receipt of any mail, or that it has signed none.
    silence: str
    last_receipt_at: str
    wake: str
    woken_at: str
    result: BoundFile
    answer_href: str
    remarks: list[str]
    lease_ends_at: str
    notes: list[Note]
    actions: list[Action]


def _state_signed(signature: Signature) -> DeliveryState:
    if signature.stage == "received":
        return "DELIVERED_BY_FALLBACK" if signature.path == "fallback" else "DELIVERED_CONFIRMED"
    return _STATE_OF_STAGE[signature.stage]


def _step(say: Presenter, obligation: Obligation, state: DeliveryState) -> Step:
    label, meaning = (say.of_state(group, state, obligation.recipient_id) for group in ("step", "meaning"))
    words = state, label, meaning
    if state == "DELIVERY_PENDING":
        return Step(*words, say.t("track.by_nobody"), obligation.committed_at)
    signatures = [signature for signature in obligation.receipts if _state_signed(signature) == state]
    if not signatures:
        return Step(*words, say.t("track.not_signed"))
    first, who = min(signatures, key=lambda signature: signature.signed_at), say.handle(obligation.recipient_id)
    collector = "track.by_server" if say.is_outside(obligation.recipient_id) else "track.by_program"
    signer = say.t(collector) if first.stage == "received" else who
    return Step(*words, signer, first.signed_at, first.consumer_id)


def _remarks(say: Presenter, task: Obligation) -> list[str]:
    remarks = [
        say.t("task.claimed_from", group=task.group) if task.holder else "",
        say.t("task.needs_acceptance") if task.needs_acceptance and not task.ended_at else "",
        standing(say, task),
    ]
    return [remark for remark in remarks if remark]


def track(say: Presenter, obligation: Obligation) -> Track:
    asks, is_unheld = obligation.expect != "nothing", say.is_group(obligation.recipient_id)
    wake, last_receipt = obligation.last_wake, obligation.recipient_last_receipt_at
    is_silent = obligation.state in UNREAD and obligation.recipient_id != say.viewer_id and not is_unheld
    return Track(
        obligation_id=obligation.obligation_id,
        recipient=say.person(obligation.recipient_id),
        state=Badge() if is_unheld else say.delivery_badge(obligation.state, obligation.recipient_id),
        status=say.badge("status", obligation.status) if asks or obligation.status != "closed" else Badge(),
        expects=say.t(f"expect.{obligation.expect}") if asks else "",
        due_at=obligation.due_at or "",
        steps=[_step(say, obligation, state) for state in STATES],
        silence=say.t("track.last_receipt" if last_receipt else "track.no_receipt") if is_silent else "",
        last_receipt_at=(last_receipt or "") if is_silent else "",
        wake=f"{say.t('track.last_wake')} {say.term('wake_outcome', wake.outcome or 'unfinished')}" if wake else "",
        woken_at=wake.started_at if wake else "",
        answer_href=say.message_link(obligation.closed_by_message_id) if obligation.closed_by_message_id else "",
        result=bound_file(say, obligation.result),
        remarks=_remarks(say, obligation),
        lease_ends_at=running_lease_end(obligation),
        notes=[Note(f"@{note.sender}", note.text, note.at) for note in obligation.notes or []],
        actions=revisions(say, obligation),
    )
