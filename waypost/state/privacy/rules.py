"""A Space's privacy rules, and what they caught. Each change is saved at once, so the page shows what is stored."""

from dataclasses import dataclass
from typing import Any

import reflex as rx

from waypost.contract.errors import WaypostError, invalid
from waypost.contract.fields import Page
from waypost.contract.operations import owner
from waypost.contract.owner.privacy import Policy, PrivacyEvent, Rule
from waypost.state.actions import Form, submission
from waypost.state.display import Badge, Option, Problem
from waypost.state.frame import DialogState, Frame
from waypost.state.presenter import Presenter
from waypost.state.privacy.wording import READY_MADE_RULES, rule_name
from waypost.state.roles import needs
from waypost.state.table import Cell, Row, TableState, badge_cell, person_cell, time_cell, title_cell


@dataclass(frozen=True)
class RuleRow:
    kind: str
    value: str
    name: str
    # The name of its picker, for screen readers.
    label: str
    # "none" for a ready-made rule that is not in use.
    action: str


@dataclass(frozen=True)
class Trial:
    verdict: str = ""
    filtered_text: str = ""


def _rule_rows(say: Presenter, policy: Policy) -> list[RuleRow]:
    stored = {(rule.kind, rule.value or ""): rule for rule in policy.rules}
    rows = []
    for kind, value in dict.fromkeys([*((kind, "") for kind in READY_MADE_RULES), *stored]):
        rule = stored.get((kind, value))
        name = rule_name(say, kind, (rule and rule.rule_id) or "")
        action = (rule.action or policy.mode) if rule else "none"
        rows.append(RuleRow(kind, value, name, say.t("privacy.on_match_of", name=name), action))
    return rows


def _standing(say: Presenter, policy: Policy) -> Badge:
    if not policy.enabled:
        return Badge(say.t("privacy.standing.off"))
    if not (policy.all_agents or policy.actor_ids):
        return Badge(say.t("privacy.standing.nobody"), "warning")
    if not policy.rules:
        return Badge(say.t("privacy.standing.no_rules"), "warning")
    return Badge(say.t("privacy.standing.on"), "good")


def _event_row(say: Presenter, event: PrivacyEvent, policy: Policy) -> Row:
    names = {rule.rule_id: rule_name(say, rule.kind, rule.rule_id or "") for rule in policy.rules}
    hits = [
        say.t("privacy.hit", rule=names.get(hit.rule_id, say.t("privacy.removed_rule")), count=hit.count)
        for hit in event.hits
    ]
    href = say.message_link(event.message_id) if event.message_id else ""
    cells = [
        title_cell(say.term("operation", event.operation), href, " · ".join(hits)),
        person_cell(say.person(event.actor_id)),
        badge_cell(say.badge("privacy_action", event.action)),
        Cell(str(event.policy_revision)),
        time_cell(event.created_at),
    ]
    return Row(event.event_id, cells)


async def _save(state: Frame, policy: Policy, **changes: Any) -> None:
    """Change part of `policy`, which was just read, so that nothing that was set elsewhere is overwritten."""
    fields = policy.model_dump(exclude={"revision"}) | changes
    if fields != policy.model_dump(exclude={"revision"}):
        await state._call(owner.SET_POLICY, expected_revision=policy.revision, **fields)


async def _set_rule(state: Frame, kind: str, value: str, action: str) -> None:
    policy = await state._call(owner.GET_POLICY)
    # A new rule's id has the policy's revision in it, so the log's earlier entries never seem to name it.
    new = Rule.model_construct(rule_id=f"{kind}-{policy.revision + 1}", kind=kind, value=value or None)
    rules = [(rule, (rule.kind, rule.value or "") == (kind, value)) for rule in policy.rules]
    if not any(is_meant for _, is_meant in rules):
        rules.append((new, True))
    changed = [
        rule.model_dump() | ({"action": action} if is_meant else {})
        for rule, is_meant in rules
        if not (is_meant and action == "none")
    ]
    # The first rule turns the policy on, and the last one's removal turns it off.
    await _save(state, policy, rules=changed, enabled=bool(changed) and (policy.enabled or not policy.rules))


async def _try(state: Frame, text: str, **tried: Any) -> Trial:
    if not text:
        return Trial()
    try:
        preview = await state._call(owner.PREVIEW_POLICY, text=text, **tried)
    except WaypostError as refusal:
        return Trial(state._presenter().problem(refusal).detail)
    matches = sum(hit.count for hit in preview.hits)
    outcome = "blocked" if preview.would_block else "redacted" if matches else "untouched"
    return Trial(state._t(f"privacy.{outcome}", count=matches), preview.filtered_text)


@needs("owner")
class Privacy(TableState):
    standing: rx.Field[Badge] = rx.field(default_factory=Badge)
    is_enabled: rx.Field[bool] = rx.field(False)
    is_paused: rx.Field[bool] = rx.field(False)
    rules: rx.Field[list[RuleRow]] = rx.field(default_factory=list)
    reach: rx.Field[str] = rx.field("")
    allows_uninspected: rx.Field[bool] = rx.field(False)
    trial: rx.Field[Trial] = rx.field(default_factory=Trial)

    _sample: str = ""

    async def _fetch(self) -> None:
        self._sample = ""
        await self._refresh()

    async def _refresh(self) -> None:
        policy = await self._call(owner.GET_POLICY)
        audit = await self._call(owner.LIST_PRIVACY_EVENTS, **self._paging())
        # The directory has no retired agent, and the audit may be of a later policy than the one just read.
        current = {actor.actor_id: actor for actor in (await self._call(owner.DIRECTORY)).items}
        say = self._presenter(current | audit.actors)
        self.standing, self.rules = _standing(say, policy), _rule_rows(say, policy)
        self.is_enabled, self.is_paused = policy.enabled, bool(policy.rules) and not policy.enabled
        self.allows_uninspected = policy.allow_uninspected_attachments
        reach = [say.t("privacy.all_agents")] * policy.all_agents + [say.handle(each) for each in policy.actor_ids]
        self.reach = say.t("common.comma").join(reach) or say.t("privacy.nobody")
        self.trial = await _try(self, self._sample)

        page = Page(items=audit.events, next_cursor=audit.next_cursor, has_more=audit.has_more)
        columns = [say.t(f"column.{name}") for name in ("operation", "actor", "outcome", "policy", "time")]
        rows = [_event_row(say, event, policy) for event in audit.events]
        self._show(page, columns, rows, say.t("privacy.audit_empty"))

    @rx.event
    async def try_text(self, text: str) -> None:
        self._sample, self.trial = text, await _try(self, text)

    @rx.event
    async def set_rule(self, kind: str, value: str, action: str) -> None:
        self.problem = Problem()
        try:
            await _set_rule(self, kind, value, action)
        except WaypostError as refusal:
            self.problem = self._presenter().problem(refusal)
        await self._refresh_views()

    @submission
    async def switch(self, form: Form) -> None:
        await _save(self, await self._call(owner.GET_POLICY), enabled=form["enabled"] == "yes")


@needs("owner")
class AddRule(DialogState):
    trial: rx.Field[Trial] = rx.field(default_factory=Trial)

    _typed: dict[str, str] = {"kind": "literal", "value": "", "action": "redact", "sample": ""}

    @rx.event
    async def note(self, name: str, value: str) -> None:
        self._typed = typed = {**self._typed, name: value}
        rule = {name: typed[name] for name in ("kind", "value", "action")}
        self.trial = await _try(self, typed["sample"], rules=[rule]) if typed["value"] else Trial()

    @submission
    async def add(self, form: Form) -> None:
        if not form.optional("value"):
            raise invalid(self._t("refusal.rule_needs_value"))
        # Tried alone first, so that a refusal is about this rule.
        await self._call(owner.PREVIEW_POLICY, text="", rules=[{"kind": form["kind"], "value": form["value"]}])
        await _set_rule(self, form["kind"], form["value"], form["action"])
        await self._finish("privacy.saved")


@needs("owner")
class ChangeReach(DialogState):
    revision: rx.Field[int] = rx.field(0)
    all_agents: rx.Field[bool] = rx.field(True)
    actor_ids: rx.Field[list[str]] = rx.field(default_factory=list)
    allows_uninspected: rx.Field[bool] = rx.field(False)
    actors: rx.Field[list[Option]] = rx.field(default_factory=list)

    async def _fetch(self) -> None:
        say, policy = self._presenter(), await self._call(owner.GET_POLICY)
        self.revision, self.all_agents, self.actor_ids = policy.revision, policy.all_agents, policy.actor_ids
        self.allows_uninspected = policy.allow_uninspected_attachments
        # A disabled agent is offered too: it may be enabled again, and must then still be covered.
        self.actors = [
            Option(option.value, say.t("privacy.disabled", who=option.label)) if actor.disabled else option
            for actor in (await self._call(owner.DIRECTORY)).items
            for option in [say.actor_option(actor)]
        ]

    @submission
    async def save(self, form: Form) -> None:
        all_agents, chosen = form["selection"] == "all_agents", form.all("actor_id")
        if not (all_agents or chosen):
            raise invalid(self._t("privacy.choose_someone"))
        # Against the revision that the form showed, so that a choice made elsewhere since is not lost.
        policy = (await self._call(owner.GET_POLICY)).model_copy(update={"revision": form.number("revision")})
        uninspected = bool(form["allow_uninspected"])
        await _save(self, policy, all_agents=all_agents, actor_ids=chosen, allow_uninspected_attachments=uninspected)
        await self._finish("privacy.saved")
