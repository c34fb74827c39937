"""Search gives the same answers on both engines."""

import random

import pytest

from tests.support.cast import Owner

WORDS = [
    "plan",
    "Plan",
    "größe",
    "GROSSE",
    "café",
    "cafe",
    "设备",
    "清单",
    "更",
    "a_b",
    "100%",
    "x\\y",
    "it's",
    "ﬁn",
    "§",
]


@pytest.mark.both_engines
def test_phrases_and_words_are_found_anywhere_in_a_long_body(alice, bob):
    filler = " ".join(f"w{number}" for number in range(30_000))
    alice.send("bob", subject="together", text=f"{filler} {'again ' * 300} again last words {'z' * 9000}")
    alice.send("bob", subject="apart", text=f"{filler} words again, then last {'z' * 8999}y")
    for query, subjects in {
        '"again last words"': ["together"],
        '"words last"': [],
        "words last": ["apart", "together"],
        '"w29998 w29999"': ["apart", "together"],
        '"w29999 w29998"': [],
        '"together w0"': [],
        "w2999": ["apart", "together"],
        "w30000": [],
    }.items():
        assert bob.subjects(query=query) == subjects, query


def test_random_mail_and_queries_get_the_same_answers_from_both(start_server, new_shared_store):
    chance = random.Random(0)

    def prose(most):
        return "".join(word + chance.choice([" ", " ", "", ", ", "\n"]) for word in chance.choices(WORDS, k=most))

    mail = [(*chance.sample(["alice", "bob", "carol"], 2), f"{number} {prose(2)}", prose(12)) for number in range(30)]
    queries = [chance.choice(['"{}"', "{}"]).format(prose(chance.randint(1, 3))).replace("\n", " ") for _ in range(80)]

    def answers(server):
        owner = Owner(server)
        agents = {name: owner.add(name) for name in ("alice", "bob", "carol")}
        for sender, recipient, subject, text in mail:
            agents[sender].send(recipient, subject=subject, text=text)
        boxes = ["all", "inbox", "sent", "unread"] * 20
        return {query: agents["bob"].subjects(query=query, box=box) for query, box in zip(queries, boxes, strict=True)}

    expected = answers(start_server())
    assert 15 < sum(map(bool, expected.values())) < len(expected)
    assert answers(start_server(**new_shared_store())) == expected
