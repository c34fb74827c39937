"""Search gives the same answers on both engines."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.support.cast import Owner
from tests.support.process import ServerProcess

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


def random_searches(server):
    """Sends seeded mail, and returns the function that searches it."""
    chance = random.Random(0)

    def prose(most):
        return "".join(word + chance.choice([" ", " ", "", ", ", "\n"]) for word in chance.choices(WORDS, k=most))

    mail = [(*chance.sample(["alice", "bob", "carol"], 2), f"{number} {prose(2)}", prose(12)) for number in range(30)]
    queries = [chance.choice(['"{}"', "{}"]).format(prose(chance.randint(1, 3))).replace("\n", " ") for _ in range(80)]
    owner = Owner(server)
    agents = {name: owner.add(name) for name in ("alice", "bob", "carol")}
    for sender, recipient, subject, text in mail:
        agents[sender].send(recipient, subject=subject, text=text)
    searches = list(zip(queries, ["all", "inbox", "sent", "unread"] * 20, strict=True))
    return lambda: {query: agents["bob"].subjects(query=query, box=box) for query, box in searches}


def test_random_mail_and_queries_get_the_same_answers_from_both(start_server, new_shared_store):
    expected = random_searches(start_server())()
    assert 15 < sum(map(bool, expected.values())) < len(expected)
    assert random_searches(start_server(**new_shared_store()))() == expected


def test_sqlite_answers_the_same_before_and_after_recent_mail_moves_into_its_index(tmp_path):
    def recent_count():
        with closing(sqlite3.connect(server.folder.database)) as database:
            return database.execute("SELECT count(*) FROM search_recent").fetchone()[0]

    with ServerProcess(tmp_path) as server:
        search = random_searches(server)
        before = search()
        assert recent_count() == 29
        filler = Owner(server).add("filler")
        for _ in range(2):
            filler.send(text="f " * (128 << 10))
        assert recent_count() == 0
        assert search() == before
