"""Each Actor has a budget of bytes written. Here it is 1 MiB an hour, which refills by 291 bytes a second."""

import json
import uuid

import pytest

from tests.support.cast import Owner
from tests.support.process import ServerProcess
from tests.support.timing import at_once, clock_ahead
from tests.support.wire import refused
from waypost.contract.errors import WaypostError

KIB = 1024


@pytest.fixture(scope="module")
def server(new_store, tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("data"), write_limit_mb_per_hour=1, **new_store()) as limited:
        yield limited


def notices(owner):
    return [mail.metadata for mail in owner.inspect("inbox") if "notice" in mail.metadata]


def rounds_until_refused(write, *failures):
    for number in range(300):
        try:
            write(number)
        except WaypostError as error:
            if error.code == "RATE_LIMITED":
                assert "1 MiB written" in error.message and error.details["retry_after_ms"] > 0
                return number
            assert error.code in failures
    raise AssertionError("It was never refused.")


@pytest.mark.parametrize(
    "loop", ["uploads", "bad uploads", "sends", "inline files", "notes", "conflicts", "manifests", "cancels"]
)
def test_a_loop_of_large_writes_is_stopped_and_the_owner_is_told_once(owner, alice, bob, loop):
    text = "x" * 100 * KIB
    tasks = [alice.send("bob", kind="task") for _ in range(12 if loop == "cancels" else 0)]
    manifests = [
        alice.upload(json.dumps({"items": [{"path": "a", "text": text + end}]}).encode()).blob_id
        for end in ("12" if loop == "manifests" else "")
    ]
    write, *failures = {
        "uploads": [lambda _: alice.upload(text.encode())],
        "bad uploads": [lambda _: alice.put(alice.prepare(bytes(100 * KIB)), text.encode()), "CHECKSUM_MISMATCH"],
        "sends": [lambda _: alice.send("bob", text=text)],
        "inline files": [lambda _: alice.send("bob", attachments=[{"filename": "a", "text": text[: 50 * KIB]}])],
        "notes": [
            lambda n: alice.publish(n, items=[{"path": "a", "text": "", "metadata": {str(n): text[50 * KIB :]}}])
        ],
        "conflicts": [lambda _: alice.publish(7, {"a": text}), "REVISION_CONFLICT"],
        "manifests": [lambda n: alice.publish(n, manifest_blob_id=manifests[n % 2])],
        "cancels": [lambda n: alice.revise(tasks[n], "cancel", note=text)],
    }[loop]
    assert 7 <= rounds_until_refused(write, *failures) <= 11
    exhausted = [lambda: alice.send("bob", text=text * 2)] * 3
    assert {refusal.code for refusal in at_once(*exhausted)} == {"RATE_LIMITED"}
    assert notices(owner) == [{"notice": "write_limit", "actor_id": alice.actor_id, "handle": "alice", "limit_mb": 1}]
    bob.send("alice", text=text)


@pytest.mark.parametrize("loop", ["acks", "wakes", "conflicts"])
def test_small_writes_count_for_the_rows_that_they_leave(alice, bob, loop):
    sent = bob.send("alice")
    alice.upload(bytes(1000 * KIB))
    write, *failures = {
        "acks": [lambda _: alice.ack(sent, "received")],
        "wakes": [lambda _: alice.call("wake.start", adapter="exec", message_ids=[sent.message_id])],
        "conflicts": [lambda _: alice.publish(7, {"a": ""}), "REVISION_CONFLICT"],
    }[loop]
    assert rounds_until_refused(write, *failures) > 3


def test_out_of_budget_an_agent_still_reads_and_gets_the_answers_to_its_retries(owner, alice, bob):
    mail, key = bob.send("alice"), uuid.uuid4().hex
    first, content = alice.send("bob", request_id=key), bytes(900 * KIB)
    prepared = alice.prepare(content)
    alice.put(prepared, content)
    large = alice.send("bob", request_id="large", text="x" * 100 * KIB)
    for _ in range(3):
        assert alice.send("bob", request_id="large", text="x" * 100 * KIB) == large
        assert alice.put(prepared, content).already_uploaded
    assert alice.send("bob", request_id=key) == first
    assert alice.open(mail).obligation.state == "READ"
    assert notices(owner) == []
    with refused("RATE_LIMITED"):
        owner.consumer_for(alice).send("bob", text="x" * 100 * KIB)
    assert alice.describe().limits.max_write_bytes_per_hour == 1 << 20


def test_uploads_at_once_do_not_all_fit_the_same_room(alice):
    content = bytes(300 * KIB)
    uploads = [alice.prepare(content) for _ in range(8)]
    outcomes = at_once(*[lambda each=each: alice.put(each, content) for each in uploads])
    assert [getattr(each, "code", None) for each in outcomes].count("RATE_LIMITED") == 5


def test_the_owner_is_told_once_a_day_across_restarts_and_0_turns_the_limit_off(start_server):
    owner = Owner(server := start_server(write_limit_mb_per_hour=1))
    alice = owner.add("alice")
    for hours, told in ((0, 1), (2, 1), (25, 2)):
        server.restart(**clock_ahead(hours * 3600))
        assert rounds_until_refused(lambda _: alice.upload(bytes(600 * KIB))) == 1
        assert len(notices(owner)) == told
    server.restart(write_limit_mb_per_hour=0)
    alice.upload(bytes(2048 * KIB)), alice.upload(bytes(2048 * KIB))
