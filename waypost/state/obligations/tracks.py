"""How far a message got with one recipient: the six steps, who signed each, and what is still owed."""

from dataclasses import dataclass

from waypost.contract.obligations import DeliveryState, Obligation
from waypost.contract.receipts import Signature
from waypost.state.display import Badge, Person
from waypost.state.mail.mail_rows import OPEN, STATES, UNREAD
from waypost.state.presenter import Presenter, file_size

_REOPENABLE = ("closed", "declined", "failed", "cancelled")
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
class BoundFile:
    blob_id: str = ""
    filename: str = ""
    size: str = ""
    sha256: str = ""
    href: str = ""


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
    can_cancel: bool
    can_reopen: bool


def _state_signed(signature: Signature) -> DeliveryState:
    if signature.stage == "received":
        return "DELIVERED_BY_FALLBACK" if signature.path == "fallback" else "DELIVERED_CONFIRMED"
    return _STATE_OF_STAGE[signature.stage]


def _step(say: Presenter, obligation: Obligation, state: DeliveryState) -> Step:
    words = state, say.t(f"step.{state}"), say.t(f"meaning.{state}")
    if state == "DELIVERY_PENDING":
        return Step(*words, say.t("track.by_nobody"), obligation.committed_at)
    signatures = [signature for signature in obligation.receipts if _state_signed(signature) == state]
    if not signatures:
        return Step(*words, say.t("track.not_signed"))
    first, who = min(signatures, key=lambda signature: signature.signed_at), say.handle(obligation.recipient_id)
    signer = say.t("track.by_program") if first.stage == "received" else who
    return Step(*words, signer, first.signed_at, first.consumer_id)


def track(say: Presenter, obligation: Obligation) -> Track:
    asks, is_mine = obligation.expect != "nothing", obligation.asker_id == say.owner_id
    result, wake, last_receipt = obligation.result, obligation.last_wake, obligation.recipient_last_receipt_at
    is_silent = obligation.state in UNREAD and obligation.recipient_id != say.owner_id
    return Track(
        obligation_id=obligation.obligation_id,
        recipient=say.person(obligation.recipient_id),
        state=say.delivery_badge(obligation.state, obligation.recipient_id),
        status=say.badge("status", obligation.status) if asks or obligation.status != "closed" else Badge(),
        expects=say.t(f"expect.{obligation.expect}") if asks else "",
        due_at=obligation.due_at or "",
        steps=[_step(say, obligation, state) for state in STATES],
        silence=say.t("track.last_receipt" if last_receipt else "track.no_receipt") if is_silent else "",
        last_receipt_at=(last_receipt or "") if is_silent else "",
        wake=f"{say.t('track.last_wake')} {say.term('wake_outcome', wake.outcome or 'unfinished')}" if wake else "",
        woken_at=wake.started_at if wake else "",
        result=BoundFile(
            result.blob_id,
            result.filename or result.blob_id,
            file_size(result.size_bytes),
            result.sha256,
            say.download_link(result.blob_id),
        )
        if result
        else BoundFile(),
        answer_href=say.message_link(obligation.closed_by_message_id) if obligation.closed_by_message_id else "",
        can_cancel=is_mine and obligation.status in OPEN,
        can_reopen=is_mine and asks and obligation.status in _REOPENABLE,
    )
