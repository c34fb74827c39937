import subprocess
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.process import ServerProcess, wait_until
from tests.support.timing import parked, parked_waits


def scrape(server, credential):
    return httpx.get(f"{server.url}/metrics", headers={"authorization": f"Bearer {credential}"}, timeout=60)


def deliveries(server):
    families = text_string_to_metric_families(scrape(server, server.secret).text)
    return {
        family.name.removeprefix("waypost_deliveries_"): family.samples[0].value
        for family in families
        if family.name.startswith("waypost_deliveries_")
    }


def test_metrics_count_stored_collected_read_and_overdue_apart(tmp_path):
    with ServerProcess(tmp_path) as server:
        tokens = [server.owner().create_agent(name, preset="teammate").token for name in ("alice", "bob")]
        alice, bob = map(server.agent, tokens)
        collected, read, _ = (alice.send(["bob"], subject="Plan", body="Ready?").message_id for _ in range(3))
        bob.ack([{"item_id": collected, "stage": "received"}])
        bob.open_message(read)
        assert deliveries(server) == {"stored": 3, "collected": 2, "read": 1, "open": 0, "overdue": 0}
        alice.send(["bob"], subject="Now", body="Please", expect="reply", due_in_seconds=1)
        wait_until(lambda: deliveries(server)["overdue"] == 1)
        assert deliveries(server)["read"] == 1
        assert scrape(server, tokens[0]).status_code == 401
        assert httpx.get(f"{server.url}/ready").json()["data"] == {"status": "ready"}


def test_metrics_count_the_waits_that_are_parked_in_each_space(server, owner, alice, bob, outsider):
    assert parked_waits(server, owner.space_id) == 0
    with parked(bob.mail) as mail, parked(bob.over("mcp").feed) as feed:
        assert [parked_waits(server, each.space_id) for each in (owner, outsider.owner)] == [2, 0]
        alice.send("bob")
        assert mail().items and feed().items
    assert parked_waits(server, owner.space_id) == 0
    with pytest.raises(AssertionError, match="did not wait"), parked(bob.mail):
        pass


def test_a_server_with_no_room_is_alive_but_not_ready(tmp_path):
    with ServerProcess(tmp_path, min_free_mb=1 << 40) as server:
        assert httpx.get(f"{server.url}/health").is_success
        assert httpx.get(f"{server.url}/ready", timeout=60).json()["error"]["code"] == "STORAGE_UNAVAILABLE"


LOGGING_PROGRAM = """
import logging, sys
from waypost.server.logs import keep_content_out_of_logs
keep_content_out_of_logs()
logging.getLogger("reflex.app").warning(f"Unknown event {sys.argv[1]}")
try:
    try:
        {}[sys.argv[1]]
    except KeyError as fault:
        raise ExceptionGroup(sys.argv[1], [fault, ValueError(sys.argv[1])]) from None
except Exception:
    logging.getLogger("waypost.api").exception("A call failed")
"""


def test_the_log_says_where_a_fault_was_and_quotes_nothing():
    log = subprocess.run([sys.executable, "-c", LOGGING_PROGRAM, "confidential"], capture_output=True, text=True).stderr
    assert "confidential" not in log
    for fact in ("reflex.app", "A call failed", "KeyError", "ValueError", "line 8"):
        assert fact in log
