"""2,000 tasks and their results cross between three network namespaces, while one thing after another fails."""

import hashlib
import json
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.cli.seats.machines import Machine, require_namespaces
from tests.links import doorway
from tests.links.conftest import inbox, link_of
from tests.links.test_carrying import go_back
from tests.support.cast import Owner, every
from tests.support.data import Place
from tests.support.forking import WAYPOST
from tests.support.process import ServerProcess, wait_until
from tests.support.wire import data_of, decode, http
from waypost.contract.errors import WaypostError

TASKS, ROUNDS = 2000, 8
WORDS = "zanzibar marmalade"
SIGNED = ("READ", "CONSUMED", "AUDITED")


class Site:
    """A machine, its server, and a Space there. The test calls it through a doorway, which no cut affects."""

    def __init__(self, machine, closing, *flags):
        self.machine = machine
        listener = closing.enter_context(socket.create_server(("127.0.0.1", 0)))
        command = [*machine.enter, sys.executable, doorway.__file__, str(listener.fileno())]
        closing.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE))
        options = {"listen": f"127.0.0.1:{listener.getsockname()[1]}", "program": [*machine.enter, WAYPOST]}
        self.server = closing.enter_context(ServerProcess(machine.home / "data", *flags, fresh=True, **options))
        self.owner = Owner(self.server)

    def run(self, words, stdin=""):
        line = f"waypost {words} --space {self.owner.space_id} --json"
        return json.loads(self.machine(line, stdin=stdin, data=self.server.folder.path))


@pytest.fixture
def sites(tmp_path):
    """The laptop listens on loopback only, as if it were behind NAT."""
    require_namespaces()
    with ExitStack() as closing:
        office = Machine("office", tmp_path)
        laptop, relay = (Machine(name, tmp_path, office.enter) for name in ("laptop", "relay"))
        for machine in (office, laptop, relay):
            closing.enter_context(machine.process)
        for wire, net, one, other in (("lan", 1, office, laptop), ("wo", 2, relay, office), ("wl", 3, relay, laptop)):
            one(f"ip link add {wire} type veth peer name {wire} netns {other.process.pid}")
            for machine, number in ((one, 1), (other, 2)):
                machine(f"ip addr add 192.168.{net}.{number}/24 dev {wire} && ip link set {wire} up")
        wait_until(lambda: all(each("ip -o link").count("state UP") == 2 for each in (office, laptop, relay)))
        yield (
            Site(office, closing, "--seats", "192.168.1.1:8788"),
            Site(laptop, closing),
            Site(relay, closing, "--seats", "0.0.0.0:8788"),
        )


def patiently(call):
    """As an agent would, whose server is down."""

    def answer():
        try:
            return [call()]
        except httpx.TransportError:
            return None
        except WaypostError as error:
            if not error.retryable:
                raise

    return wait_until(answer, 120)[0]


def result_of(subject):
    return f"{WORDS}: the result of {subject}"


class Work:
    """alice, on the laptop, asks. bob, at the office, notes what he is about to sign, and then signs it."""

    def __init__(self, alice, bob):
        self.alice, self.bob = alice, bob
        self.asked, self.opened, self.completed = [], set(), set()
        self.is_over = threading.Event()

    def ask(self, count):
        for subject in [f"{WORDS} {len(self.asked) + number}" for number in range(count)]:
            fields = {"subject": subject, "text": WORDS, "request_id": subject.split()[-1]}
            patiently(lambda fields=fields: self.alice.task("bob@office", **fields))
            self.asked.append(subject)

    def answer(self, threads):
        while not self.is_over.is_set():
            owed = patiently(lambda: self.bob.obligations(side="owed_by_me", limit=100)).items
            if not list(threads.map(self._do, owed)):
                time.sleep(0.05)

    def _do(self, task):
        try:
            self.opened.add(task.subject)
            patiently(lambda: self.bob.open(task))
            self.completed.add(task.subject)
            patiently(lambda: self.bob.complete(task, result=result_of(task.subject), request_id=task.obligation_id))
        except WaypostError as error:
            # His server was restored meanwhile, and has yet to get this task again.
            assert error.code == "NOT_FOUND", error
        return task

    def seen_by_alice(self):
        """No state runs ahead of its signature."""
        seen = every(self.alice.obligations, side="owed_to_me", include_closed=True, limit=100)
        assert [each.subject for each in seen if each.state in SIGNED and each.subject not in self.opened] == []
        assert [each.subject for each in seen if each.status != "open" and each.subject not in self.completed] == []
        return seen

    def check_deliveries(self):
        delivered = {each.subject for each in self.seen_by_alice() if each.state != "DELIVERY_PENDING"}
        assert delivered - set(inbox(self.bob)) == set()
        return delivered

    def finish(self):
        wait_until(lambda: time.sleep(0.2) or not self.alice.obligations(side="owed_to_me", limit=1).items, 120)


@pytest.mark.slow
def test_nothing_is_lost_or_doubled_no_state_runs_ahead_and_the_relay_reads_nothing(sites, tmp_path):
    office, laptop, relay = sites
    alice, bob = laptop.owner.add("alice"), office.owner.add("bob")
    authority = tmp_path / "relay.pem"
    authority.write_text(data_of(decode(http.get(f"{relay.server.url}/v0/join").text)).pem)
    by_relay = f"--relay-ca {authority} --relay https://192.168.{{}}.1:8788"
    code = office.run(f"link invite laptop --share bob {by_relay.format(2)}", relay.owner.add("office").token)["code"]
    laptop.run(f"link join {code} --name office --share alice {by_relay.format(3)}", relay.owner.add("laptop").token)

    work = Work(alice, bob)
    with ThreadPoolExecutor(8) as threads, ExitStack() as at_the_end:
        at_the_end.callback(work.is_over.set)
        answering = threads.submit(work.answer, threads)

        def in_mid_round(*faults):
            halfway = len(work.asked) + TASKS // ROUNDS // 2
            asking = threads.submit(work.ask, TASKS // ROUNDS)
            wait_until(lambda: len(work.asked) >= halfway or asking.done())
            outcomes = [fault() for fault in faults]
            asking.result()
            assert not answering.done(), answering.result()
            return outcomes

        def line(wire, state):
            return lambda: laptop.machine(f"ip link set {wire} {state}")

        in_mid_round(office.server.kill, office.server.start)
        in_mid_round(line("lan", "down"))
        wait_until(lambda: link_of(laptop.owner).last_path == "fallback")
        in_mid_round(relay.server.kill, relay.server.start)
        work.finish()

        # With both ways cut, all that the laptop can truly say is that it owes the delivery.
        line("wl", "down")()
        cut_off_from = len(work.asked)
        in_mid_round(laptop.server.kill, laptop.server.start)
        assert work.check_deliveries() == set(work.asked[:cut_off_from])
        in_mid_round(line("wl", "up"), line("lan", "up"))
        work.check_deliveries()

        [restore] = in_mid_round(lambda: go_back(office.owner, "tokens"))
        in_mid_round(restore)
        in_mid_round(line("lan", "down"), line("lan", "up"))
        work.finish()
        wait_until(lambda: not bob.obligations(side="owed_by_me", limit=1).items)
        wait_until(lambda: not any(link_of(each.owner).waiting for each in (office, laptop) * 2))
    answering.result()

    seen = work.seen_by_alice()
    assert sorted(each.subject for each in seen) == sorted(work.asked) and len(seen) == TASKS
    wanted = {subject: hashlib.sha256(result_of(subject).encode()).hexdigest() for subject in work.asked}
    assert [each for each in seen if each.status != "closed" or each.result.sha256 != wanted[each.subject]] == []
    assert {each.path for each in seen} == {"direct", "fallback"}
    assert Counter(item.kind for item in every(alice.mail, box="inbox", limit=100))["result"] == TASKS
    # bob has each task once, in order. He may lack only what the restore took and he had done already.
    at_office = inbox(bob)
    assert at_office == sorted(set(at_office), key=lambda subject: int(subject.split()[-1]))
    assert set(work.asked) - set(at_office) <= work.completed

    assert Place.of(office.server).files_with(WORDS) and not Place.of(relay.server).files_with("zanzibar")
    for site in sites:
        assert "Traceback" not in site.server.log
        Place.of(site.server).succeeds("check")
