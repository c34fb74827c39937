import time

import pytest

from waypost.cli import searching


def test_agents_and_the_owner_search_mail_files_and_notes(cast, alice, alice_cli, owner_cli):
    collection = cast.admin.create_collection(alice.describe().actor_id, scope="memory", display_name="Lab")
    notes = [{"path": f"{number}/plan.md", "text": f"We decided on plan {number}."} for number in range(4)]
    alice.publish_memory(collection.collection_id, expected_revision=0, items=notes)
    alice.send(
        ["bob"], subject="Review", body="Here.", attachments=[{"filename": "r.md", "text": "Decide \x1b[31m soon"}]
    )

    for said in (alice_cli("search", "deciding", "--since", "1h").out, owner_cli("inbox", "search", "deciding").out):
        assert "[r.md] Decide" in said
        assert "\x1b" not in said
        assert all(part in said for part in ("Lab", "3/plan.md", "We decided on plan 1.", "More notes match"))
        assert "0/plan.md" not in said
    assert "0/plan.md" in owner_cli("inbox", "search", "decide", "--notes").out
    assert [hit["path"] for hit in alice_cli.data("memory", "search", "decide", "--prefix", "2/")["items"]] == [
        "2/plan.md"
    ]
    assert "Nothing matches." in alice_cli("search", "decide", "--until", "2020-01-01").out


@pytest.fixture
def in_shanghai(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        yield
    time.tzset()


def test_a_date_on_the_command_line_is_a_whole_local_day(in_shanghai):
    assert searching.times("2026-03-04", "2026-03-04") == {
        "since": "2026-03-03T16:00:00.000Z",
        "until": "2026-03-04T15:59:59.999Z",
    }
