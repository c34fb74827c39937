"""A Space's privacy rules: editing them, trying them on a text, and what they caught."""

from dataclasses import dataclass

import reflex as rx

from waypost.contract.errors import WaypostError
from waypost.contract.fields import Page
from waypost.contract.operations import owner
from waypost.contract.owner.privacy import Policy, PrivacyEvent, Rule
from waypost.state.actions import Form, submission
from waypost.state.display import Option
from waypost.state.presenter import Presenter
from waypost.state.table import Cell, Row, TableState, badge_cell, person_cell, time_cell, title_cell

READY_MADE_RULES = ("email", "phone", "identity_number", "credential")
RULES_WITH_VALUE = ("literal", "regex", "metadata_key")


@dataclass(frozen=True)
class OwnRule:
    kind: str
    label: str
    value: str


def _event_row(say: Presenter, event: PrivacyEvent) -> Row:
    hits = [say.t("privacy.hit", rule=hit.rule_id, field=hit.field, count=hit.count) for hit in event.hits]
    href = say.message_link(event.message_id) if event.message_id else ""
    cells = [
        title_cell(say.term("operation", event.operation), href, " · ".join(hits)),
        person_cell(say.person(event.actor_id)),
        badge_cell(say.badge("privacy_action", event.action)),
        Cell(str(event.policy_revision)),
        time_cell(event.created_at),
    ]
    return Row(event.event_id, cells)


class Privacy(TableState):
    # The saved policy that the form started from. A new value of `edition` draws the form afresh.
    edition: rx.Field[str] = rx.field("")
    revision: rx.Field[int] = rx.field(0)
    is_enabled: rx.Field[bool] = rx.field(False)
    all_agents: rx.Field[bool] = rx.field(True)
    actor_ids: rx.Field[list[str]] = rx.field(default_factory=list)
    allows_uninspected: rx.Field[bool] = rx.field(False)
    actors: rx.Field[list[Option]] = rx.field(default_factory=list)

    # What the owner is editing, which the preview follows.
    mode: rx.Field[str] = rx.field("redact")
    ready_made: rx.Field[list[str]] = rx.field(default_factory=list)
    own_rules: rx.Field[list[OwnRule]] = rx.field(default_factory=list)

    filtered_text: rx.Field[str] = rx.field("")
    verdict: rx.Field[str] = rx.field("")

    _sample: str = ""
    _saved_rules: list[Rule] = []

    async def _fetch(self) -> None:
        policy = await self._call(owner.GET_POLICY)
        # Coming back to the page drops unsaved edits; a reconnect keeps them.
        if f"{self.space_id}:{policy.revision}" != self.edition or self.route != self._path:
            self._start_from(policy)
        self.own_rules = [self._own_rule(rule.kind, rule.value) for rule in self.own_rules]
        self.actors = await self._actor_options()
        await self._refresh()

    def _own_rule(self, kind: str, value: str) -> OwnRule:
        return OwnRule(kind, self._t(f"rule.{kind}"), value)

    def _start_from(self, policy: Policy) -> None:
        self.edition, self.revision = f"{self.space_id}:{policy.revision}", policy.revision
        self.is_enabled, self.mode, self.all_agents = policy.enabled, policy.mode, policy.all_agents
        self.actor_ids, self.allows_uninspected = policy.actor_ids, policy.allow_uninspected_attachments
        self.ready_made = [rule.kind for rule in policy.rules if rule.value is None]
        self.own_rules = [self._own_rule(rule.kind, rule.value) for rule in policy.rules if rule.value is not None]
        self._saved_rules, self._sample, self.filtered_text, self.verdict = policy.rules, "", "", ""

    async def _refresh(self) -> None:
        audit = await self._call(owner.LIST_PRIVACY_EVENTS, **self._paging())
        say = self._presenter({actor.actor_id: actor for actor in (await self._call(owner.DIRECTORY)).items})
        page = Page(items=audit.events, next_cursor=audit.next_cursor, has_more=audit.has_more)
        columns = [say.t(f"column.{name}") for name in ("operation", "actor", "outcome", "policy", "time")]
        self._show(page, columns, [_event_row(say, event) for event in audit.events], say.t("privacy.audit_empty"))

    def _rules(self) -> list[dict[str, str | None]]:
        """A rule that was saved keeps its id, so the audit's earlier entries still name it."""
        ids = {(rule.kind, rule.value): rule.rule_id for rule in self._saved_rules}
        wanted = [*((kind, None) for kind in self.ready_made), *((rule.kind, rule.value) for rule in self.own_rules)]
        return [
            {"kind": kind, "value": value, "rule_id": ids.get((kind, value)) or f"{kind}-{self.revision + 1}-{place}"}
            for place, (kind, value) in enumerate(dict.fromkeys(wanted), start=1)
        ]

    async def _try_rules(self) -> None:
        self.filtered_text, self.verdict = "", ""
        if not self._sample:
            return
        try:
            preview = await self._call(owner.PREVIEW_POLICY, text=self._sample, rules=self._rules(), mode=self.mode)
        except WaypostError as refusal:
            self.verdict = self._presenter().problem(refusal).detail
            return
        matches = sum(hit.count for hit in preview.hits)
        outcome = "blocked" if preview.would_block else "redacted" if matches else "untouched"
        self.filtered_text, self.verdict = preview.filtered_text, self._t(f"privacy.{outcome}", count=matches)

    @rx.event
    async def try_text(self, text: str) -> None:
        self._sample = text
        await self._try_rules()

    @rx.event
    async def choose_mode(self, mode: str) -> None:
        self.mode = mode
        await self._try_rules()

    @rx.event
    async def switch_rule(self, kind: str, is_on: bool) -> None:
        self.ready_made = [other for other in self.ready_made if other != kind] + [kind] * is_on
        await self._try_rules()

    @rx.event
    async def remove_rule(self, place: int) -> None:
        self.own_rules = [rule for other, rule in enumerate(self.get_value("own_rules")) if other != place]
        await self._try_rules()

    @submission
    async def add_rule(self, form: Form) -> None:
        # A preview refuses a pattern that can't be used.
        await self._call(owner.PREVIEW_POLICY, text="", rules=[{"kind": form["kind"], "value": form["value"]}])
        self.own_rules = list(
            dict.fromkeys([*self.get_value("own_rules"), self._own_rule(form["kind"], form["value"])])
        )
        await self._try_rules()

    @submission
    async def save(self, form: Form) -> None:
        await self._call(
            owner.SET_POLICY,
            request_id=form.request_id,
            expected_revision=form.number("revision"),
            enabled=bool(form["enabled"]),
            mode=form["mode"],
            all_agents=form["selection"] == "all_agents",
            actor_ids=form.all("actor_id"),
            allow_uninspected_attachments=bool(form["allow_uninspected"]),
            rules=self._rules(),
        )
        sample = self._sample
        self._start_from(await self._call(owner.GET_POLICY))
        self._sample, self.toast = sample, self._t("privacy.saved")
        await self._try_rules()
