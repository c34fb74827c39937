"""The owner's side of the privacy rules: setting, trying and auditing them."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select

from waypost.contract.errors import require_revision
from waypost.contract.operations import owner
from waypost.contract.owner import privacy as wire
from waypost.contract.owner.provisioning import InSpace
from waypost.core.identity import actors, spaces
from waypost.core.identity.callers import Admin
from waypost.core.privacy import matching
from waypost.core.runtime import audit, keyset
from waypost.core.runtime.canonical import from_json
from waypost.core.runtime.cursors import Pager
from waypost.core.runtime.rules import reads, writes
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Space
from waypost.store.tables.records import privacy_events

_OFF = wire.Policy()
# What a linked server says of its own handles is no reason to spare them the rules.
_AGENTS = ("agent", "outside")


def of_space(tx: Transaction, space_id: str) -> wire.Policy:
    key = ("policy", space_id)
    if key not in tx.memo:
        stored = spaces.get(tx, space_id).privacy_policy
        tx.memo[key] = wire.Policy.model_validate_json(stored) if stored else _OFF
    return tx.memo[key]


def selects(policy: wire.Policy, ids_and_kinds: Iterable[tuple[str, str]]) -> bool:
    return policy.enabled and any(
        actor_id in policy.actor_ids or (policy.all_agents and kind in _AGENTS) for actor_id, kind in ids_and_kinds
    )


def blocks(policy: wire.Policy, hits: list[wire.Hit]) -> bool:
    """Whether one of the rules that matched refuses the write, which outweighs all that would only redact."""
    matched = {hit.rule_id for hit in hits}
    return any(rule.rule_id in matched and (rule.action or policy.mode) == "block" for rule in policy.rules)


@reads(owner.GET_POLICY, quick=True)
def get(tx: Transaction, _admin: Admin, request: InSpace) -> wire.Policy:
    return of_space(tx, request.space_id)


@writes(owner.SET_POLICY, quick=False)
def put(tx: Transaction, _admin: Admin, request: wire.SetPolicy) -> wire.PolicyUpdate:
    rules = matching.checked(request.rules)
    for actor_id in request.actor_ids:
        if actors.get(tx, request.space_id, actor_id).kind != "outside":
            actors.get_member(tx, request.space_id, actor_id)
    before = of_space(tx, request.space_id)
    require_revision(request.expected_revision, before.revision, "The privacy policy")
    policy = wire.Policy(**request.model_dump(exclude={"rules"}), rules=rules, revision=before.revision + 1)
    audit.note(tx, changes=_changes(before, policy))
    tx.update(Space, {"space_id": request.space_id}, privacy_policy=policy.model_dump_json())
    return wire.PolicyUpdate(revision=policy.revision, updated=True)


def _changes(before: wire.Policy, after: wire.Policy) -> dict[str, Any]:
    """The settings and rules that differ. A rule's `value` may be a secret, so only its id and kind are given."""

    def rules(policy: wire.Policy) -> dict[tuple[str, str | None], dict[str, str | None]]:
        return {
            (rule.kind, rule.value): {"rule_id": rule.rule_id, "kind": rule.kind, "action": rule.action or policy.mode}
            for rule in policy.rules
        }

    old, new = rules(before), rules(after)
    changes = {
        "rules_added": [rule for key, rule in new.items() if key not in old],
        "rules_removed": [rule for key, rule in old.items() if key not in new],
        "rules_changed": [rule for key, rule in new.items() if key in old and old[key]["action"] != rule["action"]],
    }
    settings = after.model_dump(exclude={"revision", "mode", "rules"})
    differing = {name: value for name, value in settings.items() if value != getattr(before, name)}
    return differing | {name: listed for name, listed in changes.items() if listed}


@reads(owner.PREVIEW_POLICY)
def preview(tx: Transaction, _admin: Admin, request: wire.PreviewPolicy) -> wire.Preview:
    saved = of_space(tx, request.space_id)
    rules = saved.rules if request.rules is None else matching.checked(request.rules)
    redactor = matching.Redactor(rules)
    filtered = redactor.text(request.text, "text")
    would_block = blocks(wire.Policy(mode=request.mode or saved.mode, rules=rules), redactor.hits)
    return wire.Preview(would_block=would_block, filtered_text=filtered, hits=redactor.hits)


@reads(owner.LIST_PRIVACY_EVENTS)
def list_events(tx: Transaction, admin: Admin, request: wire.ListPrivacyEvents) -> wire.PrivacyAudit:
    pager = Pager(tx, admin, request)
    query = select(privacy_events).where(privacy_events.c.space_id == request.space_id)
    rows = keyset.page(tx, pager, query, privacy_events.c.event_id)
    events = [wire.PrivacyEvent(**row._asdict() | {"hits": from_json(row.hits)}) for row in rows]
    named = [*(event.actor_id for event in events), *of_space(tx, request.space_id).actor_ids]
    return wire.PrivacyAudit(events=events, actors=actors.names(tx, named), **pager.ending)
