import pytest

from tests.support.cast import Owner
from tests.support.search import until_indexed
from waypost.contract import limits

MAIL = {
    "budget": "The Café on Straße 5 approved the quarterly budget.",
    "review": "Budget review: quarterly figures, not approved. See user_id in main.py",
    "设备": "设备清单已更新，请在周五前确认。GPU服务器v2",
    "会議": "明日のミーティングは東京で行います",
    "회의": "내일 회의는 서울에서 합니다",
    "Отчёт": "Квартальный ОТЧЁТ готов",
    "forms": "We decided on the deployment policies, using two runners. Nobody is dying.",
    "syntax": 'NEAR(a b) AND "c" OR col:umn * 100% it\'s',
}


@pytest.fixture(scope="module", params=["just sent", "indexed"])
def reader(server, request):
    owner = Owner(server)
    writer, reader = owner.add("writer"), owner.add("reader")
    for subject, text in MAIL.items():
        writer.send("reader", subject=subject, text=text)
    writer.send("reader", subject="files", attachments=[{"filename": "报告 (最终)_minutes.txt", "text": "attached"}])
    if request.param == "indexed":
        until_indexed(server)
    return reader


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("BUDGET", "review budget"),
        ("approved quarterly", "review budget"),
        ("quarterly figures missing", ""),
        ('"quarterly budget"', "budget"),
        ("“quarterly budget”", "budget"),
        ('"budget quarterly"', ""),
        ('"budget the"', ""),
        ("cafe", "budget"),
        ("CAFE\u0301 strasse", "budget"),
        ("révïew", "review"),
        ("user_id", "review"),
        ("main.py", "review"),
        ("отчет", "Отчёт"),
        ("设", "设备"),
        ("清单", "设备"),
        ("备清单已", "设备"),
        ("确认 设备", "设备"),
        ("单清", ""),
        ("新请", ""),
        ("gpu", "设备"),
        ("ＧＰＵ服务", "设备"),
        ("東京", "会議"),
        ("ミーティング", "会議"),
        ("서울", "회의"),
        ("最终", "files"),
        ("minutes", "files"),
        ("attached", "files"),
        ("decide deploy policy use die", "forms"),
        ("deciding deployed", "forms"),
        ("deplo dec", "forms"),
        ("de", ""),
        ("running", ""),
        ("decimal", ""),
        ('"decide"', ""),
        ('"deployment policy"', ""),
        ('"deployment policies" decides', "forms"),
        ("NEAR(a b)", "syntax"),
        ("AND", "syntax"),
        ("budget OR 设备", ""),
        ("budget -review", "review"),
        ("col:umn", "syntax"),
        ("it's 100%", "syntax"),
        ('"budget', "review budget"),
        ("bud*", "review budget"),
        ("*", ""),
        ('""', ""),
        ("' OR 1=1 --", ""),
        ("§kinfo", ""),
        ("kinfo", ""),
    ],
)
def test_what_a_person_types_is_text_and_every_word_must_match(reader, query, subjects):
    assert reader.subjects(query=query) == subjects.split()


def test_a_search_covers_sent_and_read_mail_as_soon_as_it_is_stored(alice, bob):
    bob.open(alice.send("bob", subject="first needle"))
    bob.send("alice", subject="second needle")
    alice.send("bob", subject="third needle")
    assert bob.subjects(query="needle", limit=1) == ["third needle", "second needle", "first needle"]
    assert bob.subjects(query="needle", box="unread") == ["third needle"]
    assert bob.subjects(query="needle", box="sent") == ["second needle"]
    assert bob.subjects(query="needle", **{"from": "alice"}) == ["third needle", "first needle"]


def test_a_search_finds_only_what_the_caller_may_read(owner, alice, bob, outsider):
    alice.send("owner", subject="needle")
    assert bob.subjects(query="needle") == outsider.subjects(query="needle") == []
    assert owner.token_for(bob, ["message.read", "space.observe"]).subjects(query="needle") == ["needle"]
    assert outsider.owner.token_for(outsider, ["message.read", "space.observe"]).subjects(query="needle") == []


def test_the_end_of_the_longest_body_and_the_longest_query_are_found(alice, bob):
    words = [f"w{number}" for number in range(35_000)]
    alice.send("bob", text=" ".join([*words, "x" * 3000, "终点"]))
    assert bob.subjects(query="w34999 终点") == bob.subjects(query=" ".join(words[-146:])) == ["Plan"]
    assert bob.subjects(query='"w34998 w34999"') == ["Plan"]


def test_a_query_of_many_words_takes_each_as_it_is_typed(alice, bob):
    others = [f"w{number}" for number in range(limits.MAX_QUERY_WIDENED_WORDS)]
    alice.send("bob", text=" ".join([*others, "decided"]))
    assert bob.subjects(query=" ".join([*others[1:], "decide"])) == ["Plan"]
    assert bob.subjects(query=" ".join([*others, "decide"])) == []
