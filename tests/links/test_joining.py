"""Making a link, and removing one."""

import json
from dataclasses import replace
from ipaddress import ip_address

import pytest

from tests.links.conftest import inbox, leading_to, link_of, reaches
from tests.support.cast import Owner
from tests.support.people import Person
from tests.support.process import wait_until
from tests.support.wire import http, refused
from waypost.contract.links.code import LinkCode
from waypost.outbound.public_addresses import is_public_or_private


def test_each_side_pins_the_others_key_and_knows_its_handles_when_join_returns(ends):
    joined = ends.join(ends.invite())
    invited = link_of(ends.office)
    assert (joined.state, joined.shared, joined.peer_handles) == ("active", ["bob"], ["alice@office"])
    assert (invited.state, invited.shared, invited.peer_handles) == ("active", ["alice"], ["bob@laptop"])
    assert (joined.key, joined.peer_key) == (invited.peer_key, invited.key)
    assert (joined.last_path, joined.addresses, invited.addresses) == ("direct", [ends.line.url], [])


def test_a_code_works_for_one_space_which_may_repeat_its_join(ends, server):
    code = ends.invite()
    joined = ends.join(code)
    assert ends.join(code).link_id == joined.link_id
    with refused("INVALID_ARGUMENT", "used here already"):
        ends.join(code, name="other")
    with refused("INVALID_ARGUMENT", "This Space made that code"):
        ends.office.call("link.join", code=code, name="self")
    latecomer = Owner(server)
    with refused("INVALID_ARGUMENT", "used already"):
        latecomer.call("link.join", code=code, name="office")
    assert latecomer.call("link.list").items == []
    assert link_of(ends.office).peer_key == joined.key


def test_a_join_whose_answer_was_lost_is_repeated(ends):
    code = ends.invite()
    ends.line.loses_answers = True
    with refused("STORAGE_UNAVAILABLE", "has not answered"):
        ends.join(code)
    assert (link_of(ends.office).state, link_of(ends.laptop).state) == ("active", "joining")
    ends.line.mend()
    assert ends.join(code).key == link_of(ends.office).peer_key


def test_a_wrong_secret_a_replaced_code_and_a_withdrawn_one_link_nothing(ends):
    replaced, code = ends.invite(), ends.invite()
    for wrong in (replaced, replace(LinkCode.parse(code), secret="guessed").text()):
        with refused("INVALID_ARGUMENT", "refused this code"):
            ends.join(wrong)
    assert link_of(ends.office).state == "invited"
    assert ends.office.call("invitation.list").items == []
    ends.office.call("link.remove", link_id="laptop")
    with refused("INVALID_ARGUMENT", "refused this code"):
        ends.join(code)


@pytest.mark.parametrize(
    "address",
    ["http://example.com", "https://example.com/admin", "https://user@example.com", "https://a:99999", "ftp://a"],
)
def test_a_code_can_name_only_a_servers_address(ends, address):
    with refused("INVALID_ARGUMENT", "not a whole link code"):
        LinkCode.parse(leading_to(ends.invite(), address))


def test_bad_names_and_codes_are_refused_with_their_cause(ends):
    code = ends.invite()
    with refused("INVALID_ARGUMENT", "not a whole link code"):
        ends.join(code[:-3])
    with refused("INVALID_ARGUMENT", "invites an agent"):
        ends.join(ends.office.call("agent.invite", display_name="x").code)
    with refused("INVALID_ARGUMENT", "A link's `name` must start"):
        ends.join(code, name="a@b")
    with refused("NOT_FOUND", "nobody"):
        ends.join(code, share=["nobody"])
    assert ends.join(" \n".join([code[:40], code[40:]]), name="办公室").name == "办公室"
    with refused("INVALID_ARGUMENT", "named laptop already"):
        ends.invite()


def test_no_secret_is_shown_again_or_logged(ends, server):
    ends.with_relay(server)
    fields = {"name": "laptop", "relay": ends.relay_for("office"), "request_id": "once"}
    code = ends.office.call("link.invite", **fields).code
    assert ends.office.call("link.invite", **fields).code is None
    ends.join(code)
    told = str([(owner.inspect("audit"), owner.call("link.list")) for owner in (ends.office, ends.laptop)])
    assert "link.accept" in told
    secrets = [code, LinkCode.parse(code).secret, *(each.token for each in ends.on_relay.values())]
    assert [secret for secret in secrets if secret in told + server.log] == []


def test_a_private_address_is_judged_without_calling_it():
    allowed = ["127.0.0.1", "::1", "192.168.1.9", "10.0.0.1", "100.101.102.103", "fd7a:115c:a1e0::1", "93.184.216.34"]
    barred = ["169.254.169.254", "100.100.100.200", "fd00:ec2::254", "fe80::1", "0.0.0.0", "224.0.0.1", "::ffff:a9fe:1"]
    assert [each for each in allowed + barred if is_public_or_private(ip_address(each))] == allowed


def test_a_private_network_is_for_the_servers_admin_alone(ends, server):
    erin, code = Person(ends.laptop, "erin", role="owner"), ends.invite()
    with refused("INVALID_ARGUMENT", "won't call"):
        erin.call("link.join", code=code, name="office")
    with refused("INVALID_ARGUMENT", "won't call"):
        erin.call("link.invite", name="other", relay={"url": ends.line.url, "token": ends.alice.token})
    assert (link_of(ends.laptop).fault, ends.line.seen) == ("not_allowed", b"")
    assert ends.join(code).state == "active"


def test_a_call_that_is_no_envelope_of_a_link_is_refused(ends, server):
    ends.link()
    sent = ends.bob.send("alice@office")
    reaches(ends.bob, sent, "DELIVERED_CONFIRMED")
    link = link_of(ends.office)
    forged = b"WPL1" + bytes.fromhex(link.key + link.peer_key) + bytes(400)
    for body in (b"", json.dumps({"batch": []}).encode(), forged):
        assert http.post(f"{server.url}/v0/link", content=body).status_code == 401


@pytest.mark.parametrize("remover", ["office", "laptop"])
def test_removing_stops_the_link_fails_what_waited_and_tells_the_peer_when_it_can(ends, remover):
    ends.link().line.cut()
    sent = {"office": ends.alice.task("bob@laptop"), "laptop": ends.bob.task("alice@office")}
    senders = {"office": ends.alice, "laptop": ends.bob}
    [other] = set(senders) - {remover}
    assert getattr(ends, remover).call("link.remove", link_id=other).waiting == 1
    assert getattr(ends, remover).call("link.list").items == []
    assert senders[remover].delivery(sent[remover]).status == "failed"

    ends.line.mend()
    wait_until(lambda: senders[other].delivery(sent[other]).status == "failed")
    assert (link_of(getattr(ends, other)).state, link_of(getattr(ends, other)).fault) == ("ended", "removed_by_peer")
    assert inbox(ends.alice) == inbox(ends.bob) == []
    ends.link()
    reaches(ends.alice, ends.alice.send("bob@laptop"), "DELIVERED_CONFIRMED")
