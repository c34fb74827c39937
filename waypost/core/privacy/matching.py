"""Finding and redacting what the rules match. RE2 takes linear time for a match, and a time budget bounds the rest."""

import time
from collections import Counter
from functools import lru_cache
from typing import Any

import re2

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.owner.privacy import Hit, Rule

REDACTED = "[REDACTED]"
# What was redacted once must pass when it is handed on.
_NO_MATCH = (b"", b"REDACTED", b"[REDACTED]")
# Listing every match can be quadratic for a pattern such as `a*b|a`.
_BUDGET_SECONDS = 2
_BUDGET_SECONDS_A_BYTE = 2e-6

_BUILT_IN = {
    "email": r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
    "phone": (
        r"\+\d(?:[ .()-]{0,2}\d){7,14}\b"  # with a country code
        r"|\b(?:86)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}\b"  # a Chinese mobile
        r"|\b0\d{2,3}[ -]\d{3,4}[ -]?\d{4}\b"  # with an area code
        r"|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b"  # North America
    ),
    "identity_number": r"\b\d{17}[\dXx]\b",
    "credential": (
        r"(?i:\bBearer)[ \t]+[A-Za-z0-9._~+/=-]{8,}"
        r"|\b(?:wp|whsec|gh[pousr]|github_pat|hf|npm|[sr]k_live|[sr]k_test)_[A-Za-z0-9_+/=-]{16,}"
        r"|\b(?:sk|xox[abeprs]|glpat|pypi)-[A-Za-z0-9_-]{10,}"
        r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[A-Za-z0-9_-]{35}"
        r"|\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"
        r"|-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z)"
    ),
}


def checked(rules: list[Rule]) -> list[Rule]:
    """The rules, each with an id, if all of them can be used."""
    for number, rule in enumerate(rules, 1):
        if rule.kind in _BUILT_IN and rule.value:
            raise invalid(f"Rule {number} is of kind `{rule.kind}`, which takes no `value`.")
        if rule.kind not in _BUILT_IN and not rule.value:
            raise invalid(f"Rule {number} is of kind `{rule.kind}`, which needs a `value`.")
        try:
            _pattern(rule.kind, rule.value or "")
        except re2.error as fault:
            reason = fault.args[0].decode(errors="replace")
            raise invalid(
                f"Rule {number} is not a pattern that RE2 takes (no lookaround or backreference): {reason}."
            ) from None
    return [rule.model_copy(update={"rule_id": rule.rule_id or f"rule-{n}"}) for n, rule in enumerate(rules, 1)]


@lru_cache(maxsize=256)
def _pattern(kind: str, value: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.literal = kind in ("literal", "metadata_key")
    return re2.compile(_BUILT_IN.get(kind, value).encode(), options)


class Redactor:
    """Filters the parts of one write, and counts what it found."""

    def __init__(self, rules: list[Rule]) -> None:
        self._patterns = [(r.rule_id or "", _pattern(r.kind, r.value or "")) for r in rules if r.kind != "metadata_key"]
        self._keys = {(r.value or "").casefold(): r.rule_id or "" for r in rules if r.kind == "metadata_key"}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._deadline = time.thread_time() + _BUDGET_SECONDS

    @property
    def hits(self) -> list[Hit]:
        return [Hit(rule_id=rule_id, field=field, count=count) for (rule_id, field), count in self._counts.items()]

    def text(self, text: str, field: str) -> str:
        # Every rule sees the original, so that one rule's redaction can't hide part of another's match.
        content = text.encode()
        self._deadline += len(content) * _BUDGET_SECONDS_A_BYTE
        spans: list[tuple[int, int]] = []
        for rule_id, pattern in self._patterns:
            for match in pattern.finditer(content):
                self._require_time()
                if match[0] not in _NO_MATCH:
                    spans.append(match.span())
                    self._counts[rule_id, field] += 1
        if not spans:
            return text
        parts, reached = [], 0
        for start, end in sorted(spans):
            if start >= reached:
                parts += [content[reached:start], REDACTED.encode()]
            reached = max(reached, end)
        return b"".join([*parts, content[reached:]]).decode(errors="ignore")

    def value(self, value: Any, field: str) -> Any:
        """Any JSON value: its strings, its numbers and its keys."""
        if isinstance(value, str):
            return self.text(value, field)
        if isinstance(value, list):
            return [self.value(member, field) for member in value]
        if isinstance(value, dict):
            return self._object(value, field)
        if value is None or isinstance(value, bool):
            return value
        return value if self.text(str(value), field) == str(value) else REDACTED

    def _object(self, members: dict[str, Any], field: str) -> dict[str, Any]:
        filtered: dict[str, Any] = {}
        for key, member in members.items():
            if field != "metadata":
                filtered[key] = self.value(member, field)
                continue
            name = self.text(key, field)
            name = f"{name} {len(filtered)}" if name in filtered else name
            if (rule_id := self._keys.get(key.casefold())) and member != REDACTED:
                self._counts[rule_id, field] += 1
            filtered[name] = REDACTED if rule_id else self.value(member, field)
        return filtered

    def _require_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise WaypostError(
                Code.PRIVACY_BLOCKED,
                "The privacy rules take too long on this content. Send less, or ask the owner to simplify them.",
            )
