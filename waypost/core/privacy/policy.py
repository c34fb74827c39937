"""The owner's side of the privacy rules: setting, trying and auditing them."""

from collections.abc import Iterable

from sqlalchemy import select

from waypost.contract.operations import owner
from waypost.contract.owner import privacy as wire
from waypost.contract.owner.provisioning import InSpace
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.privacy import matching
from waypost.core.runtime import keyset
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.records import privacy_events

_OFF = wire.Policy()


def of_space(tx: Transaction, space_id: str) -> wire.Policy:
    key = ("policy", space_id)
    if key not in tx.memo:
        stored = spaces.get(tx, space_id).privacy_policy
        tx.memo[key] = wire.Policy.model_validate_json(stored) if stored else _OFF
    return tx.memo[key]


def selects(policy: wire.Policy, ids_and_kinds: Iterable[tuple[str, str]]) -> bool:
    return policy.enabled and any(
        actor_id in policy.actor_ids or (policy.all_agents and kind == "agent") for actor_id, kind in ids_and_kinds
    )


@reads(owner.GET_POLICY, quick=True)
def get(tx: Transaction, _admin: Admin, request: InSpace) -> wire.Policy:
    return of_space(tx, request.space_id)


@writes(owner.SET_POLICY, quick=False)
def put(tx: Transaction, _admin: Admin, request: wire.SetPolicy) -> wire.PolicyUpdate:
    rules = matching.checked(request.rules)
    for actor_id in request.actor_ids:
        actors.get_member(tx, request.space_id, actor_id)
    revision = of_space(tx, request.space_id).revision
    spaces.require_revision(request.expected_revision, revision, "The privacy policy")
    policy = wire.Policy(**request.model_dump(exclude={"rules"}), rules=rules, revision=revision + 1)
    tx.update(Space, {"space_id": request.space_id}, privacy_policy=policy.model_dump_json())
    return wire.PolicyUpdate(revision=policy.revision, updated=True)


@reads(owner.PREVIEW_POLICY)
def preview(tx: Transaction, _admin: Admin, request: wire.PreviewPolicy) -> wire.Preview:
    policy = of_space(tx, request.space_id)
    redactor = matching.Redactor(policy.rules if request.rules is None else matching.checked(request.rules))
    filtered = redactor.text(request.text, "text")
    would_block = bool(redactor.hits) and (request.mode or policy.mode) == "block"
    return wire.Preview(would_block=would_block, filtered_text=filtered, hits=redactor.hits)


@reads(owner.LIST_PRIVACY_EVENTS)
def audit(tx: Transaction, admin: Admin, request: wire.ListPrivacyEvents) -> wire.PrivacyAudit:
    pager = Pager(tx, admin, request)
    query = select(privacy_events).where(privacy_events.c.space_id == request.space_id)
    rows = keyset.page(tx, pager, query, privacy_events.c.event_id)
    events = [wire.PrivacyEvent(**row._asdict() | {"hits": from_json(row.hits)}) for row in rows]
    return wire.PrivacyAudit(events=events, **pager.ending)
