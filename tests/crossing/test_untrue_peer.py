"""A peer that says what its own server never would. Its rows are changed underneath it."""

import pytest

from tests.crossing.linked import Pair, notices
from tests.support.data import Place
from waypost.contract.errors import WaypostError
from waypost.contract.parsing import parse
from waypost.core.crossing import bodies

LETTER = {"crossing_id": "m", "sender": "bob", "to": ["alice"], "kind": "info", "subject": "", "expect": "nothing"}


@pytest.mark.slow
def test_it_reaches_only_what_is_shared_and_speaks_only_for_its_own(start_server):
    far = start_server()
    pair, rows = Pair(start_server(), far), Place.of(far)

    def reason(**fields):
        sent = pair.bob.send("alice@home", **fields)
        assert pair.delivery(pair.bob, sent).status == "failed"
        return notices(pair.bob)[0].metadata.reason

    for handle in ("carol", "nobody", "team", "owner", "bob@far"):
        rows.sql(f"UPDATE outsiders SET handle = '{handle}'")
        assert reason() == f"NOT_FOUND, \"It shares no '{handle}' with your server.\""
    rows.sql("UPDATE outsiders SET handle = 'alice'")
    for handle in ("carol", "dan", "zed@third"):
        rows.sql(f"UPDATE actors SET handle = '{handle}' WHERE actor_id = '{pair.bob.actor_id}'")
        assert "none of the handles that your server shares" in reason()

    pair.far.call("link.set", link_id="home", share=["bob"])
    pair.settle()
    assert sorted(pair.home.call("link.list").items[0].peer_handles) == ["bob@far", "crew@far"]
    assert pair.alice.mail(box="all").items == pair.carol.mail(box="all").items == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"to": []},
        {"to": ["a"] * 65},
        {"subject": "s" * 1025},
        {"subject": "\0"},
        {"due_at": "2027-13-45T00:00:00.000Z"},
        {"option": -1},
        {"outcome": "released"},
        {"after": ["msg_1"]},
    ],
)
def test_a_parcels_fields_are_checked_like_a_callers(wrong):
    letter = LETTER | {"body": {"text": "Hello"}}
    assert parse(bodies.Mail, letter).sender == "bob"
    with pytest.raises(WaypostError):
        parse(bodies.Mail, letter | wrong)
