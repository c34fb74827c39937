"""SQLite stores some columns packed. Whoever reads or queries them must not be able to tell."""

import random
from contextlib import closing

import pytest
from sqlalchemy import Text, bindparam, case, cast, func
from sqlmodel import Session, col, select

from benchmarks import prose
from tests.support.data import Place, with_inflated
from tests.support.markers import marker
from waypost.settings import Settings
from waypost.store import clock
from waypost.store.opening import open_database
from waypost.store.sql.abbreviations import abbreviated, expanded
from waypost.store.sql.statements import one_of, unindexed
from waypost.store.sqlite import packing
from waypost.store.tables.identity import Actor, Space
from waypost.store.tables.mail import Message
from waypost.store.tables.records import Submission

BODY = "The  rollout of 设备 is\n\ndone. " * 20
ODD = ["", "_", "sub_", "sub_0", "sub_AB", "sub_ab cd", " ab", "abc", "x_ab", "~ab:1", "act_ab act_cd", "é_ab", "ＡＢ"]
ODD += ["2026-03-04", "2026-03-04T05:06:07Z", "2026-03-04T05:06:07.123+01:00Z", "2026-03-04 05:06:07.123Z", "9999"]


@pytest.mark.parametrize("pack", [packing.packed_id, packing.packed_time, packing.packed_text])
def test_any_text_comes_back_as_it_was(pack):
    chance = random.Random(1)
    texts = [None, *ODD, *(clock.new_id(prefix) for prefix in ("sub", "~sub", "blb")), "00" * 16, "78" * 16]
    texts += [clock.timestamp(chance.uniform(-1e9, 1e10)) for _ in range(200)]
    texts += ["".join(chance.choices("ab0_ 设\n😀", k=chance.randrange(600))) for _ in range(200)]
    texts += ["x" * size for size in (255, 256, 65_535, 65_536)]
    assert [packing.unpacked(pack(text)) for text in texts] == texts
    assert {type(pack(text)) for text in texts} - {str, type(None)}


def test_packed_ids_sort_as_their_text_does():
    ids = [clock.earliest_id("sub", clock.now()), *(clock.new_id("sub") for _ in range(50)), "sub_ff", "sub_00"]
    assert sorted(ids, key=packing.packed_id) == sorted(ids)


def test_what_is_on_users_disks_still_reads():
    assert packing.unpacked(bytes.fromhex("02066441d8c131fc4eeaeed8f4")) == "act_066441d8c131fc4eeaeed8f4"
    assert packing.unpacked(1_799_083_832_644) == "2027-01-04T17:30:32.644Z"
    assert packing.unpacked(bytes.fromhex("789c4b4c4a0600024d01270003")) == "abc"
    assert expanded("\x0e\x01\x0f\x10\x17\x120\x13cd\x14\x15null}]}", "sub_ab", "T") == (
        '{"submission_state":"committed","resource_id":"msg_ab","message_id":"msg_ab","thread_id":"thr_ab",'
        '"committed_at":"T","delivered":false,"honest_note":"Stored. Nobody has collected or read it yet.",'
        '"obligations":[{"obligation_id":"obl_ab_0","recipient_id":"act_cd","state":"DELIVERY_PENDING",'
        '"status":"closed","last_read_at":null}]}'
    )


def test_an_answer_that_quotes_its_own_id_or_control_characters_comes_back():
    answer = '{"honest_note":"ab T \\u0001 \\u000e Stored. Nobody has claimed it yet.","brief_note":"ab"}'
    assert expanded(abbreviated(answer, "sub_ab", "T"), "sub_ab", "T") == answer == expanded(answer, "sub_ab", "T")


@pytest.fixture
def reading(server):
    """A Transaction and a Session on the running server's tables."""
    place = Place.of(server)
    settings = Settings(data=place.folder, database_url=place.settings.get("database_url"))
    upkeep = open_database(settings, exclusive=False)

    def rows(query):
        with upkeep.snapshot() as connection, Session(connection) as session:
            theirs = [tuple(row) for row in session.connection().execute(query)]
            assert [tuple(row) for row in upkeep.transaction(connection, settings).rows(query)] == theirs
            return theirs

    with closing(upkeep.engine):
        yield rows, upkeep


@pytest.mark.both_engines
def test_a_team_reads_and_queries_messages_and_submissions_as_text(alice, bob, reading):
    rows, upkeep = reading
    sent = alice.send("bob", text=BODY, request_id="ab" * 16)
    with upkeep.snapshot() as connection, Session(connection) as session:
        message = session.exec(select(Message).where(Message.message_id == sent.message_id)).one()
        assert (message.body, message.recipient_ids) == (BODY, bob.actor_id)
        assert message.preview == bob.mail().items[0].preview == " ".join(BODY[:320].split())[:160]
        space_id = message.space_id

    body, recipients, key = col(Message.body), col(Message.recipient_ids), col(Submission.request_id)
    this = select(Message.message_id).where(Message.message_id == sent.message_id)
    measures = func.length(body), func.octet_length(body), func.substr(body, 1, 3), cast(recipients, Text)
    assert rows(this.add_columns(*measures, case((Message.kind == "info", recipients), else_="")))[0][1:] == (
        *(len(BODY), len(BODY.encode()), "The", bob.actor_id, bob.actor_id),
    )
    its_submission = this.where(Submission.resource_id == Message.message_id)
    for condition in (
        body.contains("设备 is"),
        body == BODY,
        recipients.like(f"%{bob.actor_id[-8:]}"),
        recipients.in_([bob.actor_id, "nobody"]),
        recipients.not_in([alice.actor_id]),
        one_of(recipients, [bob.actor_id, "nobody"]),
        unindexed(recipients) == bindparam(None, bob.actor_id, recipients.type),
        unindexed(recipients).in_([bob.actor_id]),
        recipients.in_(select(Actor.actor_id).where(Actor.space_id == space_id)),
        col(Message.producer_id).in_(select(Submission.actor_id).where(key == "ab" * 16)),
        Message.space_id == select(Space.space_id).where(Space.space_id == space_id).scalar_subquery(),
        Space.space_id == Message.space_id,
        Submission.space_id == Message.space_id,
        Submission.created_at == Message.committed_at,
        col(Submission.created_at).between("2000", "9999"),
        col(Submission.created_at).in_([sent.committed_at]),
        key.startswith("aba"),
    ):
        assert rows(its_submission.where(condition)) == [(sent.message_id,)], condition


def test_a_search_of_the_disk_finds_what_a_compressed_body_says(server, alice):
    word = marker()
    sent = alice.send(text=f"{prose.english(500)} {word} {prose.english(500)}")
    [(stored,)] = Place.of(server).sql(f"SELECT body FROM messages WHERE message_id = '{sent.message_id}'")
    assert word.encode() not in stored
    assert word.encode() in with_inflated(b"\x78\x5e other bytes" + stored + b"and more")
