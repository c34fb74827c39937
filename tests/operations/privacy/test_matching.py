"""The built-in rules find a value wherever ordinary tool output puts it."""

import json
import random
from urllib.parse import quote

import pytest

from waypost.contract.owner.privacy import Rule
from waypost.core.privacy.matching import Redactor

VALUES = {
    "ghp_" + "aB3" * 12: "credential",
    "github_pat_" + "A1" * 11 + "_" + "b2" * 29: "credential",
    "sk-abcdefghijklmnop1234": "credential",
    "sk-proj-abc_def-1234567890": "credential",
    "xoxb-1234-5678-abcdefgh": "credential",
    "wp_" + "0f" * 32: "credential",
    "wpi_" + "Wy-_" * 20: "credential",
    "AKIAIOSFODNN7EXAMPLE": "credential",
    "AIza" + "x" * 35: "credential",
    "eyJhbGciOiJI.eyJzdWIiOiIx.c2lnbmVk": "credential",
    "Bearer abc.def-123": "credential",
    "13812345678": "phone",
    "415-555-0123": "phone",
    "11010119900307123X": "identity_number",
}
BEFORE = [
    *("", "token:", "KEY=", '"', "号码", "\n"),
    *(r"token:\n", r"\t", r"\r", r"\\n", r"\u003d", r"\x20", r"\012", "#012", "key%3D", "%20", "%253D", "KEY=3D"),
    *("\x1b[32m", "token\x1b[0m", "\x1b[1;38;5;208m", "\x1b[m\x1b[K", r"\u001b[32m", r"\033[1m", r"\e[0m", "^[[32m"),
]


def redacted(text, kind="credential", value=None):
    redactor = Redactor([Rule(rule_id="rule", kind=kind, value=value)])
    return redactor.text(text, "text"), sum(hit.count for hit in redactor.hits)


@pytest.mark.parametrize("value", VALUES)
def test_a_value_is_found_after_any_escape_or_colour_code_and_they_stay(value):
    for before in BEFORE:
        for after in ("", '"', r"\nnext", "\x1b[0m"):
            assert redacted(before + value + after, VALUES[value]) == (f"{before}[REDACTED]{after}", 1)


@pytest.mark.parametrize("key", [value for value, kind in VALUES.items() if kind == "credential" and " " not in value])
def test_a_key_is_found_in_a_json_log_in_an_address_and_joined_to_a_word(key):
    log = json.loads(redacted(json.dumps({"log": f"token:\n{key}\n\x1b[32m{key}\x1b[0m"}))[0])
    assert log == {"log": "token:\n[REDACTED]\n\x1b[32m[REDACTED]\x1b[0m"}
    assert redacted(quote(f"a={key}&b"))[0] == "a%3D[REDACTED]%26b"
    assert [redacted(word + key)[0] for word in ("curl -u", "KEY_")] == ["curl -u[REDACTED]", "KEY_[REDACTED]"]


def test_colour_codes_inside_a_value_do_not_hide_it():
    chance, word = random.Random(1), "correct-horse-battery"
    for value, *rule in [*VALUES.items(), (word, "literal", word)]:
        for _ in range(20):
            cut = chance.randrange(1, len(value))
            line = f"é \x1b[01;31m\x1b[K{value[:cut]}\x1b[m\x1b[K{value[cut:]}\x1b[0m end"
            assert redacted(line, *rule) == ("é \x1b[01;31m\x1b[K[REDACTED]\x1b[0m end", 1)


@pytest.mark.parametrize(
    "text",
    [
        "risk-assessment-notes and task-force-members-list",
        "highs_and_lows_of_the_whole_year",
        "use_npm_install_for_all_packages",
        "disk-0123456789abcdef",
        "task-0123456789abcdef0123456789abcdef",
        "EURASIAPACIFICREGIONALOFFICE",
    ],
)
def test_ordinary_names_are_spared(text):
    assert redacted(text) == (text, 0)
