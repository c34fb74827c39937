"""A Space's privacy policy."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.fields import (
    OMITTED_IF_UNSET,
    Count,
    Id,
    Line,
    Model,
    Paged,
    Request,
    Text,
    Timestamp,
    at_most_items,
)
from waypost.contract.identity import Ids
from waypost.contract.owner.inspection import Named
from waypost.contract.owner.provisioning import ChangeSpace, InSpace

RuleKind = Literal["email", "phone", "identity_number", "credential", "literal", "regex", "metadata_key"]
RuleAction = Literal["redact", "block"]


class Rule(Request):
    # Numbered by position unless given.
    rule_id: Id | None = None
    kind: RuleKind
    value: Line | None = None
    # Left out, it is the policy's `mode`.
    action: Annotated[RuleAction | None, OMITTED_IF_UNSET] = None


Rules = Annotated[list[Rule], at_most_items(limits.MAX_PRIVACY_RULES)]


class SetPolicy(ChangeSpace):
    expected_revision: Count
    enabled: bool
    mode: RuleAction
    all_agents: bool
    actor_ids: Ids = []
    allow_uninspected_attachments: bool = False
    # A literal rule is itself a secret.
    rules: Rules = Field(default=[], repr=False)


class PolicyUpdate(Model):
    revision: int
    updated: bool


class Policy(Model):
    revision: int = 0
    enabled: bool = False
    mode: RuleAction = "redact"
    all_agents: bool = True
    actor_ids: list[str] = []
    allow_uninspected_attachments: bool = False
    rules: list[Rule] = []


class PreviewPolicy(InSpace):
    text: Text
    # Given, these are tried in place of the saved ones.
    rules: Rules | None = None
    mode: RuleAction | None = None


class Hit(Model):
    rule_id: str
    field: str
    count: int


class Preview(Model):
    would_block: bool
    filtered_text: str
    hits: list[Hit]


class ListPrivacyEvents(InSpace, Paged):
    pass


class PrivacyEvent(Model):
    event_id: str
    actor_id: str
    operation: str
    action: Literal["redacted", "blocked"]
    message_id: str | None
    policy_revision: int
    hits: list[Hit]
    created_at: Timestamp


class PrivacyAudit(Named):
    """`actors` also names those that the policy selects."""

    events: list[PrivacyEvent]
    next_cursor: str | None
    has_more: bool
