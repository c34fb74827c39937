"""What was under way when a released version stopped can be finished with this one."""

import json
from types import SimpleNamespace

import pytest

from tests.cli.joining.conftest import altered
from tests.links.conftest import inbox
from tests.released.agents_home import Home, seats_url
from tests.released.archives import unpack
from tests.released.make_sample import SECRET
from tests.released.test_released_stores import clock_of, each_since_0_2
from tests.support import people
from tests.support.cast import Agent
from tests.support.data import Place
from tests.support.process import ANY_PORT, ServerProcess, wait_until

pytestmark = each_since_0_2


def agent_of(server, token):
    return Agent(server, "http", "", "", "", "", token)


@pytest.fixture
def old(sample, tmp_path):
    facts = json.loads((unpack(sample, "around", tmp_path) / "facts.json").read_text())
    data = unpack(sample, "data", tmp_path)
    with ServerProcess(data, admin_secret=SECRET, seats=ANY_PORT, **clock_of(sample)) as server:
        (home := Home(tmp_path)).settle_beside(server)
        agents = {name: agent_of(server, facts[name]) for name in ("alice", "bob")}
        yield SimpleNamespace(**facts | agents, server=server, home=home)
        Place.of(server).succeeds("check")


def test_a_claimed_task_is_finished_and_frees_the_one_that_waits_and_its_files(old):
    assert old.bob.call("obligation.complete", obligation_id=old.held_id, result="Built").status == "closed"
    taken = old.bob.claim(message_id=old.waiting_id)
    assert [each.preview for each in taken.inputs] == ["Built"]
    assert old.alice.call("reservation.list").items == []


def test_by_today_the_claim_has_run_out_and_the_task_keeps_its_note(old):
    old.server.restart(CLOCK_AHEAD_SECONDS=0)
    wait_until(lambda: old.held_id in [each.message_id for each in old.bob.obligations(side="claimable").items])
    assert [note.text for note in old.bob.claim(message_id=old.held_id).obligation.notes][:1] == ["Half done."]
    assert old.alice.call("reservation.list").items == []


def test_people_sign_in_and_an_open_invitation_works(old):
    assert people.sign_in(old.server, "member") != people.sign_in(old.server, "co-owner")
    old.home.waypost("join", altered(old.code, addresses=[seats_url(old.server)]))
    assert old.home.data("whoami", "--profile", "roaming")["handle"] == "roaming"


def test_an_agents_machine_keeps_its_seat_its_folder_its_outbox_and_its_edits(old):
    assert old.home.data("whoami", "--profile", "seated")["handle"] == "seated"
    assert old.home.data("whoami")["handle"] == "alice"

    old.home.waypost("outbox", "flush")
    [queued] = old.alice.mail(box="sent", query="Queued").items
    [blob_id] = old.alice.get(queued).attachment_ids
    assert old.alice.download(blob_id) == b"Waited in the outbox"

    old.home.waypost("memory", "push", old.home.notes)
    [found] = old.bob.call("memory.search", query="pushed").items
    assert found.path == "shared.md"


def test_a_link_carries_what_waited_and_new_mail(old, sample, tmp_path):
    peer = Place(tmp_path / "around/peer")
    # Before it starts, or it would dial a port that is now someone else's.
    peer.sql(f"UPDATE links SET addresses = '{json.dumps([seats_url(old.server)])}'")
    with ServerProcess(peer.folder, **clock_of(sample)) as server:
        far = agent_of(server, old.far)
        far.send("alice@office", subject="After the upgrade")
        wait_until(lambda: inbox(far) == ["Went across", "Waits for the peer"])
        wait_until(lambda: inbox(old.alice)[-2:] == ["Came across", "After the upgrade"])
