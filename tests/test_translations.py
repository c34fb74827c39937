"""The dashboard's catalogue: nothing missing, nothing overclaimed."""

import ast
import importlib
import re
import tomllib
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from waypost import locales
from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.fields import ActorKind, ItemType, Scope, SubmissionState
from waypost.contract.mail import Kind, NoticeCode
from waypost.contract.obligations import DeliveryState, Expect, Status, WakeOutcome
from waypost.contract.operations.operation import OPERATIONS
from waypost.contract.operations.owner import CREATE_SPACE, SET_PASSWORD
from waypost.contract.owner.privacy import RuleKind
from waypost.contract.owner.provisioning import FeedFilter, Preset, View
from waypost.contract.receipts import Route, Stage
from waypost.contract.webhooks import Fault
from waypost.core.runtime.rules import RULES
from waypost.locales import LANGUAGES, catalogue, translate
from waypost.state.display import Problem
from waypost.state.frame.service_access import worded_for_people
from waypost.state.obligations.wakes import detail_text
from waypost.state.owner_views import records
from waypost.state.presenter import Presenter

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


def texts_in(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def keys_named_in(source):
    """Those given to `t`, any other text in a key's form, and those made from a prefix and a list of names."""
    tree, groups = ast.parse(source), {key.partition(".")[0] for key in catalogue()}
    yield from re.findall(r'\b(?:t|_t|_finish)\(\s*"([a-z_]+\.[\w.]+)"', source)
    for text in texts_in(tree):
        if re.fullmatch(r"[a-z_]+(\.\w+)+(?<!_)", text) and text.partition(".")[0] in groups:
            yield text
    for loop in ast.walk(tree):
        if isinstance(loop, ast.ListComp | ast.GeneratorExp | ast.DictComp):
            names, each = loop.generators[0].iter, re.escape(ast.unparse(loop.generators[0].target))
            if isinstance(names, ast.Tuple | ast.List):
                for before, after in re.findall(rf"\b_?t\(f'([\w.]+)\{{{each}\}}([\w.]*)'", ast.unparse(loop)):
                    yield from (f"{before}{name}{after}" for name in texts_in(names))


def test_keys_are_found_in_tuples_too():
    source = """
HEADINGS = ("column.one", "not.a_key")
columns = [say.t(f"column.{name}") for name in ("two", "three")]
"""
    assert set(keys_named_in(source)) == {"column.one", "column.two", "column.three"}


def test_every_key_that_the_code_names_is_in_the_catalogue():
    files = [file for folder in ("state", "pages", "components", "jobs") for file in (PACKAGE / folder).rglob("*.py")]
    named = {key for file in files for key in keys_named_in(file.read_text("utf-8"))}
    listings = [each for each in vars(records).values() if isinstance(each, records.Listing)]
    named |= {f"column.{column}" for listing in listings for column in listing.columns}
    assert len(named) > 200
    # Operations and scopes have dotted names too, and a name may be the start of several keys.
    starts = {key.rpartition(".")[0] for key in catalogue()}
    changes = {key.removeprefix("operation.") for key in catalogue()}
    assert named - set(catalogue()) - starts - changes - set(OPERATIONS) - set(get_args(Scope)) == set()


def test_every_change_on_record_has_its_words():
    importlib.import_module("waypost.service")
    recorded = {f"operation.{operation.name}" for operation, rule in RULES.items() if rule.writes and rule.recorded}
    assert len(recorded) > 40
    assert recorded - set(catalogue()) == set()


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
        ("consumer.only.{}", FeedFilter.model_fields),
        ("view.{}", get_args(View)),
        ("rule.{}", get_args(RuleKind)),
    ],
)
def test_every_name_of_the_protocol_has_its_words(keys, names):
    assert {key.format(name) for key in keys.split() for name in names} - set(catalogue()) == set()


def test_every_reason_of_a_refusal_has_its_words_and_its_facts():
    used = set()
    for file in PACKAGE.rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            is_reason = isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "because"
            if is_reason and isinstance(call.args[0], ast.Constant):
                key = f"refusal.{call.args[0].value}"
                assert fields(catalogue()[key]["en"]) <= {fact.arg for fact in call.keywords}, key
                used.add(key)
    worded = {key for key in catalogue() if key.startswith("refusal.")}
    faults = {f"refusal.webhook_fault.{fault}" for fault in get_args(Fault)}
    assert worded - used == {"refusal.field.too_large", "refusal.field.too_many", *faults}
    assert [key for key in worded if re.search(r"`|[a-z]_[a-z]", catalogue()[key]["en"])] == []


@pytest.mark.parametrize(
    ("operation", "given", "english", "chinese"),
    [
        (CREATE_SPACE, {"display_name": "  "}, "The name can't be empty.", "名称不能为空。"),
        (CREATE_SPACE, {}, "The name can't be empty.", "名称不能为空。"),
        (
            CREATE_SPACE,
            {"display_name": "名" * 99},
            "The name is too large. The limit is 256 B.",
            "名称太大了，上限是 256 B。",
        ),
        (CREATE_SPACE, {"display_name": 5}, "The name is not valid.", "名称无效。"),
        (CREATE_SPACE, {"display_name": "a", "request_id": "!"}, "What was given is not valid.", "填写的内容无效。"),
        (SET_PASSWORD, {"password": "short"}, "The password needs at least 8 characters.", "密码至少需要 8 个字符。"),
    ],
)
def test_a_refused_field_is_explained_in_the_viewers_words(operation, given, english, chinese):
    with pytest.raises(WaypostError) as refused:
        operation.parse(given)
    said = [Presenter(language, "", "", "", "").problem(refused.value).detail for language in LANGUAGES]
    assert said == [english, chinese]


def test_a_page_shows_its_own_sentence_but_never_one_that_the_service_wrote_for_programs():
    say = Presenter("zh", "", "", "", "")
    assert say.problem(invalid("最多 200 个字。")).detail == "最多 200 个字。"
    with pytest.raises(WaypostError) as refused, worded_for_people():
        raise invalid("`thread_id` is not the thread of `in_reply_to`.")
    assert say.problem(refused.value) == Problem("有一项内容无法接受", "")


def test_no_wording_makes_a_receipt_a_success_or_activity_presence():
    assert [
        (key, text) for key, texts in catalogue().items() for text in texts.values() if OVERCLAIMS.search(text)
    ] == []
    assert translate("en", "stage.processed") == translate("en", "state.CONSUMED") == "Says it acted on this"


def test_a_count_of_one_takes_the_singular():
    assert [translate("en", "mail.messages", count=count) for count in (1, 2)] == ["1 message", "2 messages"]


def test_each_failure_that_a_listener_reports_is_translated_and_anothers_words_are_not():
    reported = []
    for file in (PACKAGE / "client").rglob("*.py"):
        for call in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "WakeFailed":
                parts = getattr(call.args[0], "values", [call.args[0]])
                reported.append("".join(part.value if isinstance(part, ast.Constant) else "7" for part in parts))
    english, chinese = (Presenter(language, "", "", "", "") for language in LANGUAGES)
    assert reported
    assert [detail for detail in reported if detail_text(chinese, detail).isascii()] == []
    assert [detail_text(english, detail) for detail in reported] == reported
    assert detail_text(chinese, "{a}.sh ended with status 3.") == "{a}.sh 已退出，状态码为 3。"
    assert detail_text(chinese, "Our pager was off.") == "Our pager was off."
