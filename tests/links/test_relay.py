"""Through a third server, which can neither read, forge, replay nor reorder what it carries."""

import random

import pytest

from tests.links.conftest import inbox, leading_to, link_of, reaches
from tests.links.test_carrying import go_back, numbered, send_all
from tests.support.cast import Owner, every
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.wire import refused


def join_by_relay(ends):
    return ends.join(leading_to(ends.invite()))


def test_two_sides_with_no_address_link_and_write_through_the_relay(ends, server):
    ends.with_relay(server)
    code = leading_to(ends.invite())
    with refused("INVALID_ARGUMENT", "only through its relay"):
        ends.join(code, relay=None)
    joined = ends.join(code)
    assert (joined.state, joined.last_path, joined.peer_handles) == ("active", "fallback", ["alice@office"])
    sent = ends.alice.send("bob@laptop", text="plain words", attachments=[{"filename": "a", "text": "plain words"}])
    reaches(ends.alice, sent, "DELIVERED_BY_FALLBACK")
    ends.bob.open(ends.bob.mail().items[0])
    reaches(ends.alice, sent, "READ")
    assert b"plain" not in ends.relay_line.seen

    latecomer, its_relay = Owner(server), {"url": server.url, "token": ends.relay.add("latecomer").token}
    with refused("INVALID_ARGUMENT", "used already"):
        latecomer.call("link.join", code=code, name="office", relay=its_relay)
    ends.laptop.call("link.remove", link_id="office")
    wait_until(lambda: link_of(ends.office).fault == "removed_by_peer")


def test_a_relay_is_tried_as_it_is_named(ends, server):
    ends.link().with_relay(server)
    good = ends.relay_for("office")
    for wrong, saying in (
        ({"token": "wp_wrong"}, "refused the token"),
        ({"token": ends.relay.add("mute", preset="report").token}, "no message.read"),
        ({"url": f"{server.url}/v0"}, "with no path"),
        ({"authority": ""}, "authority"),
        ({"authority": "no certificate"}, "no certificate in PEM"),
    ):
        with refused("INVALID_ARGUMENT", saying):
            ends.office.call("link.set", link_id="laptop", relay=good | wrong)
    assert not ends.office.call("link.set", link_id="laptop", relay=good).relay.knows_peer
    ends.laptop.call("link.set", link_id="office", relay=ends.relay_for("laptop"))
    ends.settle()
    assert [link_of(each).relay.knows_peer for each in (ends.office, ends.laptop)] == [True, True]
    assert ends.office.call("link.set", link_id="laptop", no_relay=True).relay is None


@pytest.mark.slow
def test_it_is_used_only_while_the_direct_way_fails_and_holds_no_plain_text(new_ends, start_server, server):
    ends = new_ends(server, server).with_relay(start_server()).link()
    reaches(ends.alice, ends.alice.send("bob@laptop"), "DELIVERED_CONFIRMED")
    ends.line.cut()
    # More than the attachments of one message on the relay hold.
    content = b"plain words " + random.Random(3).randbytes(1 << 20) * 140
    blob_id = ends.alice.upload(content, filename="plain words").blob_id
    out, back = (
        ends.alice.send("bob@laptop", attachment_ids=[blob_id]),
        ends.bob.send("alice@office", text="plain words"),
    )
    reaches(ends.alice, out, "DELIVERED_BY_FALLBACK")
    reaches(ends.bob, back, "DELIVERED_BY_FALLBACK")
    assert ends.bob.download(ends.bob.get(ends.bob.mail(box="inbox").items[0]).attachment_ids[0]) == content
    assert Place.of(ends.relay.server).files_with("plain words") == []

    ends.relay_line.cut()
    ends.line.mend()
    reaches(ends.alice, ends.alice.send("bob@laptop"), "DELIVERED_CONFIRMED")
    wait_until(lambda: link_of(ends.office).relay.fault == "unreachable")


@pytest.mark.slow
def test_what_the_relay_drops_repeats_alters_or_sends_back_changes_nothing(new_ends, start_server, server):
    ends = new_ends(server, start_server()).with_relay(server)
    join_by_relay(ends)
    ends.settle()
    office, laptop = ends.on_relay.values()
    wait_until(lambda: not office.mail().items and not laptop.mail().items)
    ends.laptop.server.kill()
    sent, left = [], []
    for subject in numbered(3):
        sent.append(ends.alice.send("bob@laptop", subject=subject, text="x" * 5000))

        def new_batch():
            sealed = {
                item.message_id: laptop.download(laptop.get(item).attachment_ids[0]) for item in laptop.mail().items
            }
            return next((each for each in sealed.values() if len(each) > 5000 and each not in left), None)

        left.append(wait_until(new_batch))
    # That the relay has it proves nothing.
    assert ends.alice.delivery(sent[0]).state == "DELIVERY_PENDING"
    for item in every(laptop.mail):
        laptop.ack(item, "read")

    def leave(to, key, sealed):
        fields = {"attachment_ids": [office.upload(sealed).blob_id], "metadata": {"earlier_pieces": []}}
        office.send(to, subject=f"Sealed for {key[:16]}", **fields)

    link, first = link_of(ends.office), left[0]
    for piece in ("blb_unknown", "no id at all"):
        office.send("laptop", subject=f"Sealed for {link.peer_key[:16]}", metadata={"earlier_pieces": [piece]})
    for sealed in (
        left[2],
        left[1],
        first[:-1] + bytes([first[-1] ^ 1]),
        first[:300],
        b"nonsense",
        first,
        first,
        left[2],
    ):
        leave("laptop", link.peer_key, sealed)
    leave("office", link.key, first[:4] + first[36:68] + first[4:36] + first[68:])
    ends.laptop.server.start()
    reaches(ends.alice, sent[2], "DELIVERED_BY_FALLBACK")
    assert (inbox(ends.bob), inbox(ends.alice)) == (numbered(3), [])


@pytest.mark.slow
def test_a_restored_side_gets_what_it_lost_through_the_relay_alone(new_ends, start_server, server):
    ends = new_ends(server, start_server()).with_relay(server)
    join_by_relay(ends)
    restore = go_back(ends.laptop, "tokens")
    send_all(ends.alice, "bob@laptop", numbered(3))
    ends.settle()
    wait_until(lambda: not ends.on_relay["laptop"].mail().items)
    restore()
    wait_until(lambda: inbox(ends.bob) == numbered(3))
