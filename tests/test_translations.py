"""The dashboard's catalogue: nothing missing, nothing overclaimed."""

import re
import tomllib
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from waypost import locales
from waypost.contract.errors import Code
from waypost.contract.fields import ActorKind, ItemType, Scope, SubmissionState
from waypost.contract.mail import Kind, NoticeCode
from waypost.contract.obligations import DeliveryState, Expect, Status, WakeOutcome
from waypost.contract.owner.privacy import RuleKind
from waypost.contract.owner.provisioning import Preset, View
from waypost.contract.receipts import Route, Stage
from waypost.locales import LANGUAGES, catalogue, translate

PACKAGE = Path(locales.__file__).parents[1]
# A receipt is never an outside success, and activity is never presence.
OVERCLAIMS = re.compile(
    r"\b(?:online|offline|succeed\w*|success(?:ful\w*)?|is connected|active now)\b|在线|离线|成功", re.IGNORECASE
)


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_entry_has_every_language_with_the_same_facts():
    for key, texts in catalogue().items():
        assert all(texts.get(language, "").strip() for language in LANGUAGES), key
        assert set(texts) <= {*LANGUAGES, "en_one"}, key
        assert fields(texts["zh"]) == fields(texts["en"]) >= fields(texts.get("en_one", "")), key


def test_no_entry_is_left_in_english():
    untranslated = {key for key, texts in catalogue().items() if texts["zh"].isascii()}
    assert {key for key in untranslated if not key.startswith("time.")} == {"nav.other_language", "column.digest"}


def test_no_key_is_in_two_files():
    files = (tomllib.loads(file.read_text("utf-8")) for file in (PACKAGE / "locales").glob("*.toml"))
    keys = [key for file in files for key, _ in locales._entries(file, "")]
    assert sorted(keys) == sorted(catalogue())


def test_every_key_that_the_code_names_is_in_the_catalogue():
    sources = "".join(file.read_text("utf-8") for file in PACKAGE.rglob("*.py"))
    named = set(re.findall(r'\b(?:t|_t|_finish)\(\s*"([a-z_]+\.[\w.]+)"', sources))
    assert len(named) > 200
    assert named - set(catalogue()) == set()


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ("error.{}", list(Code)),
        ("notice.{}.subject notice.{}.text", get_args(NoticeCode)),
        ("state.{} own_state.{} step.{} meaning.{}", get_args(DeliveryState)),
        ("status.{}", get_args(Status)),
        ("expect.{}", get_args(Expect)),
        ("needs.{} owed.{}", set(get_args(Expect)) - {"nothing"}),
        ("stage.{}", get_args(Stage)),
        ("path.{}", get_args(Route)),
        ("kind.{}", get_args(Kind)),
        ("scope.{}", get_args(Scope)),
        ("actor_kind.{}", get_args(ActorKind)),
        ("item_type.{}", get_args(ItemType)),
        ("submission_state.{} submission.{}", get_args(SubmissionState)),
        ("wake_outcome.{}", get_args(WakeOutcome)),
        ("preset.{}.title preset.{}.hint", get_args(Preset)),
        ("view.{}", get_args(View)),
        ("rule.{}", get_args(RuleKind)),
    ],
)
def test_every_name_of_the_protocol_has_its_words(keys, names):
    assert {key.format(name) for key in keys.split() for name in names} - set(catalogue()) == set()


def test_no_wording_makes_a_receipt_a_success_or_activity_presence():
    assert [
        (key, text) for key, texts in catalogue().items() for text in texts.values() if OVERCLAIMS.search(text)
    ] == []
    assert translate("en", "stage.processed") == translate("en", "state.CONSUMED") == "Says it acted on this"


def test_a_count_of_one_takes_the_singular():
    assert [translate("en", "mail.messages", count=count) for count in (1, 2)] == ["1 message", "2 messages"]
