"""An entry of the audit log, in words."""

from collections.abc import Callable, Iterator
from typing import Any

from waypost.contract.identity import EVERYONE
from waypost.contract.owner.inspection import AuditRow
from waypost.locales import catalogue
from waypost.state.identity.rights import scopes_text
from waypost.state.owner_views.room import age_text
from waypost.state.presenter import Presenter, as_json
from waypost.state.privacy.wording import rule_name
from waypost.state.table import Cell, folded_cell, person_cell, time_cell


def cells(say: Presenter, row: AuditRow) -> list[Cell]:
    # Some handlers record what they changed, which says more than the request's fields do.
    facts = row.details.get("changes", row.details) | {"collection_name": row.collection_name}
    record = as_json(({"token_id": row.token_id} if row.token_id else {}) | row.details | {"by": row.by})
    who = row.by if row.by.startswith("@") else say.t("audit.by_sign_in" if row.signed_in_at else "audit.by_secret")
    by = Cell(who, say.t("audit.signed_in", time=say.moment(row.signed_in_at))) if row.signed_in_at else Cell(who)
    return [
        folded_cell(say.term("operation", row.operation), record),
        Cell(" · ".join(_sentences(say, facts)), kind="prose"),
        person_cell(say.person(row.actor_id)) if row.actor_id else Cell(note="—"),
        by,
        time_cell(row.created_at),
    ]


def _sentences(say: Presenter, facts: dict[str, Any]) -> Iterator[str]:
    """For each fact that the catalogue has words for. The others, such as ids, are in the folded record."""
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _sentences(say, value)
        elif isinstance(value, bool):
            if (key := f"audit.fact.{name}.{'yes' if value else 'no'}") in catalogue():
                yield say.t(key)
        elif value and (key := f"audit.fact.{name}") in catalogue():
            word = _WORDS.get(name, lambda _, plain: str(plain))
            values = value if isinstance(value, list) and not name.endswith("scopes") else [value]
            yield say.t(key, what=say.t("common.comma").join(word(say, each) for each in values))


def _who(say: Presenter, address: str) -> str:
    if address == EVERYONE:
        return say.t("token.everyone")
    return say.handle(address) if address in say.actors else f"@{address.removeprefix('@')}"


def _rule(say: Presenter, rule: dict[str, str]) -> str:
    action = say.t(f"privacy.action.{rule['action']}")
    return say.t("audit.rule", name=rule_name(say, rule["kind"], rule["rule_id"]), action=action)


_WHO = ("add", "remove", "member_ids", "actor_ids", "recipient_ids", "default_recipient_id", "to_actor_id")
_WORDS: dict[str, Callable[[Presenter, Any], str]] = {
    **dict.fromkeys(_WHO, _who),
    **dict.fromkeys(("rules_added", "rules_removed", "rules_changed"), _rule),
    **dict.fromkeys(("scopes", "old_scopes"), scopes_text),
    "role": lambda say, role: say.t(f"role.{role}.title"),
    "preset": lambda say, preset: say.t(f"preset.{preset}.title"),
    "older_than_seconds": age_text,
    "expires_at": Presenter.moment,
}
