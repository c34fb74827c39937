import pytest

from tests.support.cast import MAIL_SCOPES, Owner
from tests.support.wire import refused
from waypost.contract.owner.provisioning import PRESET_SCOPES


@pytest.fixture
def bob(alice, bob):
    """With three tasks."""
    for subject in "123":
        alice.send("bob", subject=subject, kind="task")
    return bob


@pytest.mark.parametrize("listing", ["mail", "feed", "obligations"])
def test_a_damaged_cursor_is_invalid(bob, listing):
    fetch = getattr(bob, listing)
    cursor = fetch(limit=1).next_cursor
    flipped = [cursor[:n] + ("A" if cursor[n] != "A" else "B") + cursor[n + 1 :] for n in (0, 30, len(cursor) - 1)]
    for damaged in (*flipped, cursor[:-1], cursor + "A", "nonsense", "游标"):
        with refused("INVALID_CURSOR"):
            fetch(cursor=damaged)


def test_a_cursor_is_bound_to_its_caller_operation_and_filters(owner, bob, outsider):
    cursor = bob.mail(limit=1).next_cursor
    for elsewhere in (
        lambda: outsider.mail(cursor=cursor),
        lambda: owner.consumer_for(bob).mail(cursor=cursor),
        lambda: bob.mail(cursor=cursor, box="inbox"),
        lambda: bob.mail(cursor=cursor, query="ready"),
        lambda: bob.feed(cursor=cursor),
        lambda: bob.obligations(cursor=cursor),
        lambda: bob.memory(cursor=cursor),
        lambda: bob.call("receipt.ack", items=[], checkpoint_cursor=cursor),
    ):
        with refused("CURSOR_SCOPE_CHANGED"):
            elsewhere()
    assert bob.over("http").subjects(cursor=cursor, limit=100) == ["2", "3"]


def test_a_cursor_binds_only_the_rights_to_read(owner, alice, bob):
    cursor = bob.feed(limit=1).next_cursor
    same_reading = owner.token_for(bob, ["message.read", "memory.read"], recipient_ids=[])
    assert len(same_reading.feed(cursor=cursor).items) == 2
    wider = owner.token_for(bob, [*MAIL_SCOPES, "memory.read"], memory_read_collection_ids=[alice.collection_id])
    with refused("CURSOR_SCOPE_CHANGED"):
        wider.feed(cursor=cursor)


def test_a_cursor_survives_a_restart_a_token_swap_and_a_new_admin_secret(start_server):
    owner = Owner(server := start_server())
    reader = owner.add("reader")
    for subject in "12":
        reader.send("reader", subject=subject)
    cursor = reader.mail(limit=1).next_cursor
    server.stop()
    server.folder.rotate_admin_secret()
    server.start()
    assert owner.token_for(reader, list(PRESET_SCOPES["teammate"])).subjects(cursor=cursor) == ["2"]
