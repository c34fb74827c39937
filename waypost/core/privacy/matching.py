"""Finding and redacting what the rules match. RE2 takes linear time for a match, and a time budget bounds the rest."""

import re
import time
from array import array
from bisect import bisect_right
from collections import Counter
from functools import lru_cache
from typing import Any

import re2

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.owner.privacy import Hit, Rule

REDACTED = "[REDACTED]"
# The redaction mark never counts as a match, so that redacted text passes the rules when it is sent on.
_NO_MATCH = (b"", b"REDACTED", b"[REDACTED]")
# Listing every match can be quadratic for a pattern such as `a*b|a`.
_BUDGET_SECONDS = 2
_BUDGET_SECONDS_A_BYTE = 2e-6

# A terminal's colour code: raw, or as JSON, a shell or `cat -v` spells it.
_COLOUR = r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\0?33|\\[eE]|\^\[|#033)(?:\[[0-9;:?]*[A-Za-z]|\(B)"
_COLOURS = re.compile(_COLOUR.encode())
_ESCAPE = r"\\[nrtbfv0]|\\u[[:xdigit:]]{4}|\\x[[:xdigit:]]{2}|[\\#][0-7]{3}|%(?:25)?[[:xdigit:]]{2}|=3D"
# Where a value may begin: at a word's edge, or after what ends in a letter or digit, as `\n`, `%3D` and `curl -u` do.
# RE2 can't look behind, so a built-in pattern takes that in a group, which is left in place.
_START = rf"(\b|{_ESCAPE}|{_COLOUR}| -[A-Za-z])"

_BUILT_IN = {
    "email": r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
    "phone": (
        r"\+\d(?:[ .()-]{0,2}\d){7,14}\b"  # with a country code
        r"|\(\d{3}\) ?\d{3}[ .-]\d{4}\b"  # North America
        rf"|{_START}(?:"
        r"\d{3}[ .-]\d{3}[ .-]\d{4}"  # North America, without brackets
        r"|(?:86)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}"  # a Chinese mobile
        r"|0\d{2,3}[ -]\d{3,4}[ -]?\d{4}"  # with an area code
        r")\b"
    ),
    "identity_number": rf"{_START}\d{{17}}[\dXx]\b",
    "credential": (
        rf"{_START}(?:"
        r"(?i:Bearer)(?:[ \t+]|%(?:25)?20)+[A-Za-z0-9._~+/=-]{8,}"
        r"|(?:wp|whsec|gh[pousr]|github_pat|hf|npm|[sr]k_live|[sr]k_test)_[A-Za-z0-9_+/=-]{16,}"
        r"|(?:sk|xox[abeprs]|glpat|pypi)-[A-Za-z0-9_-]{10,}"
        r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[A-Za-z0-9_-]{35}"
        r")"
        # After an underscore, as in `KEY_sk-…`, match only the forms that a long variable name is unlikely to have.
        r"|(_)(?:(?:whsec_|hf_|npm_|[sr]k_(?:live|test)_|sk-)[A-Za-z0-9]{16}|sk-proj-[\w-]{10}|AIza[\w-]{35})[\w+/=-]*"
        # These match wherever they stand.
        r"|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,}|wp_[0-9a-f]{64}|wpi_[\w-]{64,}|AKIA[A-Z0-9]{16}"
        r"|(?:sk-ant-api\d\d|xox[abeprs]|glpat)-[A-Za-z0-9_-]{16,}"
        r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"
        r"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)"
    ),
}
Span = tuple[int, int]


def checked(rules: list[Rule]) -> list[Rule]:
    """The rules, each with an id, if all of them can be used."""
    for number, rule in enumerate(rules, 1):
        if rule.kind in _BUILT_IN and rule.value:
            raise invalid(f"Rule {number} is of kind `{rule.kind}`, which takes no `value`.")
        if rule.kind not in _BUILT_IN and not rule.value:
            raise invalid(f"Rule {number} is of kind `{rule.kind}`, which needs a `value`.").because("rule_needs_value")
        try:
            _pattern(rule.kind, rule.value or "")
        except re2.error as fault:
            reason = fault.args[0].decode(errors="replace")
            raise invalid(
                f"Rule {number} is not a pattern that RE2 takes (no lookaround or backreference): {reason}."
            ).because("bad_pattern") from None
    return [rule.model_copy(update={"rule_id": rule.rule_id or f"rule-{n}"}) for n, rule in enumerate(rules, 1)]


@lru_cache(maxsize=256)
def _pattern(kind: str, value: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.literal = kind in ("literal", "metadata_key")
    return re2.compile(_BUILT_IN.get(kind, value).encode(), options)


def _merged(spans: list[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged


class _Colourless:
    """A text without its colour codes, since `grep --color` puts them in the middle of what it finds."""

    def __init__(self, content: bytes) -> None:
        # For each stretch between codes: where it begins here, and how many bytes were taken out before it.
        self._starts, self._removed = array("q", [0]), array("q", [0])
        for code in _COLOURS.finditer(content):
            self._removed.append(self._removed[-1] + len(code[0]))
            self._starts.append(code.end() - self._removed[-1])
        self.differs = len(self._starts) > 1
        self.content = _COLOURS.sub(b"", content) if self.differs else content

    def place_of(self, span: Span) -> Span:
        """In the text with its codes."""
        first, last = (at + self._removed[bisect_right(self._starts, at) - 1] for at in (span[0], span[1] - 1))
        return first, last + 1


class Redactor:
    """Filters the parts of one write, and counts what it found."""

    def __init__(self, rules: list[Rule]) -> None:
        self._patterns = [rule for rule in rules if rule.kind != "metadata_key"]
        self._keys = {(r.value or "").casefold(): r.rule_id or "" for r in rules if r.kind == "metadata_key"}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._deadline = time.thread_time() + _BUDGET_SECONDS

    @property
    def hits(self) -> list[Hit]:
        return [Hit(rule_id=rule_id, field=field, count=count) for (rule_id, field), count in self._counts.items()]

    @property
    def count(self) -> int:
        return self._counts.total()

    def text(self, text: str, field: str) -> str:
        # Every rule sees the original, so that one rule's redaction can't hide part of another's match.
        content = text.encode()
        self._deadline += len(content) * _BUDGET_SECONDS_A_BYTE
        colourless = _Colourless(content)
        spans: list[Span] = []
        for rule in self._patterns:
            found = self._matches(rule, content)
            if colourless.differs:
                found = _merged(found + list(map(colourless.place_of, self._matches(rule, colourless.content))))
            if found:
                spans += found
                self._counts[rule.rule_id or "", field] += len(found)
        if not spans:
            return text
        parts, reached = [], 0
        for start, end in _merged(spans):
            parts += [content[reached:start], REDACTED.encode()]
            reached = end
        return b"".join([*parts, content[reached:]]).decode(errors="ignore")

    def _matches(self, rule: Rule, content: bytes) -> list[Span]:
        pattern, spans = _pattern(rule.kind, rule.value or ""), list[Span]()
        left_in_place = range(1, pattern.groups + 1) if rule.kind in _BUILT_IN else ()
        for match in pattern.finditer(content):
            self._require_time()
            if match[0] not in _NO_MATCH:
                spans.append((max([match.start(), *map(match.end, left_in_place)]), match.end()))
        return spans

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
            ).because("rules_too_slow")
