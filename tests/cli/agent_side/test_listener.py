import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.cli.agent_side import dying_listener
from tests.cli.agent_side.scene import PATIENCE_SECONDS, notice, quiet_for
from tests.support.process import WAYPOST, wait_until, waypost_with
from waypost.cli.main import run
from waypost.client.listener.store import Store
from waypost.client.profiles import read_profile


def collected():
    """The ids of the messages in bob's local store, in the order in which they were saved."""
    with closing(sqlite3.connect(read_profile("bob").state_dir() / "listener.sqlite", timeout=30)) as store:
        query = "SELECT item ->> 'resource_id' FROM feed WHERE item ->> 'item_type' = 'message' ORDER BY rowid"
        return [message_id for (message_id,) in store.execute(query)]


def test_mail_is_saved_then_signed_received_and_wakes_the_agent_without_the_senders_words(scene):
    listener = scene.listen("--wake-command", f"{scene.note_wake}; env > environment", program=[WAYPOST])
    wait_until(lambda: "Listening as bob" in listener.said())
    message_id = scene.send(kind="task", subject="$(touch obeyed) SECRET", body="SECRET")
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")

    delivery, environment = scene.delivery(message_id), (scene.folder / "environment").read_text()
    assert delivery.state == "DELIVERED_CONFIRMED"
    assert [receipt.stage for receipt in delivery.receipts] == ["received"]
    assert collected() == [message_id]
    assert scene.wakes() == [notice(1, 1)]
    assert "WAYPOST_PROFILE=bob" in environment and "SECRET" not in environment + listener.said()
    assert b"SECRET" not in (read_profile("bob").state_dir() / "listener.sqlite").read_bytes()
    listener.terminate()
    assert listener.wait() == 0


@pytest.mark.parametrize("step", dying_listener.STEPS)
def test_a_listener_killed_after_any_step_loses_no_mail_and_no_wake(scene, step):
    message_id = scene.send()
    dying = scene.listen("--wake-command", scene.note_wake, program=[sys.executable, dying_listener.__file__, step])
    assert dying.wait() == -signal.SIGKILL
    assert collected() == ([] if step == "read_feed" else [message_id])
    assert (scene.delivery(message_id).state == "DELIVERY_PENDING") == (step in ("read_feed", "save_page"))

    scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    later_id = scene.send()
    wait_until(lambda: scene.wake_outcome(later_id) == "ran")

    assert collected() == [message_id, later_id]
    assert scene.delivery(message_id).state == "DELIVERED_CONFIRMED"
    # Only a wake whose end was never seen is run again.
    assert scene.wakes() == [notice(1)] * (2 if step == "command" else 1) + [notice(2)]
    assert scene.recorded_wakes() == ["failed"] * (step in ("begin_wake", "start_wake", "command")) + ["ran", "ran"]


def test_a_burst_larger_than_a_page_is_collected_once_in_order_across_a_kill_and_is_one_wake(scene):
    sent = [scene.send() for _ in range(250)]
    assert scene.listen(program=[sys.executable, dying_listener.__file__, "ack"]).wait() == -signal.SIGKILL
    collector = scene.listen()
    wait_until(lambda: scene.delivery(sent[-1]).state == "DELIVERED_CONFIRMED")
    collector.kill()
    collector.wait()
    assert collected() == sent

    scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: scene.wake_outcome(sent[0]) == "ran")
    later_id = scene.send()
    wait_until(lambda: scene.wake_outcome(later_id) == "ran")
    assert scene.wakes() == [notice(250), notice(251)]


def test_the_local_file_keeps_only_the_newest_ids_and_old_mail_is_not_collected_again(scene):
    scene.listen(program=waypost_with("waypost.client.listener.store", KEPT_ROWS=3))
    sent = []
    for _ in range(6):
        sent.append(scene.send())
        wait_until(lambda: scene.delivery(sent[-1]).state == "DELIVERED_CONFIRMED")

    assert 0 < len(kept := collected()) <= 3 and kept == sent[-len(kept) :]
    with Store(read_profile("bob").state_dir()) as store:
        assert list(store.pending()) == sent[-3:]


def test_notes_of_killed_hooks_are_dropped_oldest_first_and_settings_stay(tmp_path, monkeypatch):
    monkeypatch.setattr("waypost.client.listener.store.KEPT_ROWS", 2)
    names = ["wakes_per_hour", "waiting_hook:c", "waiting_hook:b", "waiting_hook:a"]
    with Store(tmp_path) as store:
        for name in names:
            store.set_note(name, 1)
        store.drop_oldest_notes("waiting_hook:")
        assert [store.note(name) for name in names] == [1, None, 1, 1]


def test_mail_that_comes_in_quick_succession_is_one_wake(scene):
    listener = scene.listen("--wake-command", scene.note_wake, program=quiet_for(4))
    for _ in range(3):
        message_id = scene.send()
        wait_until(lambda sent=message_id: scene.delivery(sent).state == "DELIVERED_CONFIRMED")
    wait_until(lambda: "Woke the agent" in listener.said())
    assert scene.wakes() == [notice(3)]


def test_mail_collected_while_the_direct_address_is_dead_is_delivered_by_fallback(scene, dead_url):
    scene.change_profile(url=dead_url, fallback_urls=[scene.url])
    message_id = scene.send()
    scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    assert scene.delivery(message_id).state == "DELIVERED_BY_FALLBACK"


def test_receipts_own_mail_and_mail_that_is_read_already_wake_nobody(scene):
    read_id = scene.send()
    scene.bob.open_message(read_id)
    scene.alice.open_message(scene.bob.send(["alice"], subject="Mine", body="Hello").message_id)
    listener = scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: "Collected 1" in listener.said())
    unread_id = scene.send()
    wait_until(lambda: scene.wake_outcome(unread_id) == "ran")
    assert scene.wakes() == [notice(1)]
    assert scene.delivery(read_id).last_wake is None


def test_old_unread_mail_behind_a_page_of_read_mail_still_wakes(scene):
    unread_id = scene.send()
    scene.bob.ack([{"message_id": scene.send(), "stage": "read"} for _ in range(100)])
    scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: scene.wake_outcome(unread_id) == "ran")


def test_a_failed_wake_is_recorded_without_its_output_and_tried_again(scene):
    message_id = scene.send()
    listener = scene.listen("--wake-command", "test -e mended || { echo PRIVATE; exit 3; }")
    failed = wait_until(lambda: (wake := scene.delivery(message_id).last_wake) and wake.outcome and wake)
    assert (failed.outcome, failed.detail) == ("failed", "The wake command ended with status 3.")
    (scene.folder / "mended").touch()
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    assert "PRIVATE" in listener.said()


def test_a_wake_whose_detail_is_blocked_is_finished_without_it(scene):
    message_id, rules = scene.send(), [{"kind": "literal", "value": "status 3"}]
    scene.owner.set_policy(0, enabled=True, mode="block", all_agents=True, rules=rules)
    scene.listen("--wake-command", "exit 3")
    failed = wait_until(lambda: (wake := scene.delivery(message_id).last_wake) and wake.outcome and wake)
    assert (failed.outcome, failed.detail) == ("failed", None)


def test_a_wake_that_hangs_is_stopped(scene):
    message_id = scene.send()
    listener = scene.listen("--wake-command", "sleep 600", "--wake-timeout", "0.2")
    wait_until(lambda: "stopped after 0.2 s" in listener.said())
    assert scene.recorded_wakes()[0] == "failed"
    assert scene.bob.list_mail().items[0].message_id == message_id


def test_mail_is_collected_during_a_long_wake_and_gets_its_own_wake_afterwards(scene):
    scene.send()
    scene.listen("--wake-command", f"{scene.note_wake}; until test -e finished; do sleep 0.05; done")
    wait_until(scene.wakes)
    later_id = scene.send()
    wait_until(lambda: scene.delivery(later_id).state == "DELIVERED_CONFIRMED")
    (scene.folder / "finished").touch()
    wait_until(lambda: scene.wake_outcome(later_id) == "ran")
    assert scene.wakes() == [notice(1), notice(2)]


def test_agents_that_loop_are_stopped_by_the_wake_budget_and_the_owner_is_told_once(scene):
    scene.add("carol")

    def pass_on(name, recipient, budget):
        command = f"{scene.note_wake}; {sys.executable} -m waypost send {recipient} -s Again -m $WAYPOST_UNREAD"
        return scene.listen("--wake-command", command, "--wakes-per-hour", budget, profile=name)

    bob = pass_on("bob", "carol", "2")
    pass_on("carol", "alice", "30")
    pass_on("alice", "bob", "30")
    scene.send()
    wait_until(lambda: "is used up" in bob.said())
    bob.kill()
    bob.wait()
    restarted = scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: "budget of 2 wakes an hour is used up" in restarted.said())
    assert len(scene.wakes()) == 6
    assert [message.subject for message in scene.owner.inspect("inbox").items] == ["My wake budget is used up"]

    restarted.kill()
    restarted.wait()
    scene.listen("--wake-command", scene.note_wake, "--wakes-per-hour", "3")
    wait_until(lambda: scene.wakes()[6:] == [notice(3)])


def test_it_outlives_the_server_and_delivers_what_was_queued_meanwhile(scene_of_own_server, own_server):
    scene = scene_of_own_server
    listener = scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: "Listening" in listener.said())
    own_server.kill()
    assert scene.run("send", "alice", "-s", "Queued", "-m", "While it was down").returncode == 75
    own_server.start()
    message_id = scene.send()
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    assert [item.subject for item in wait_until(lambda: scene.alice.list_mail().items)] == ["Queued"]


def test_with_a_send_only_token_it_just_drains_the_outbox(scene, dead_url):
    scene.add("reporter", "report")
    scene.change_profile("reporter", url=dead_url)
    assert scene.run("send", "-s", "Report", "-m", "All well", profile="reporter").returncode == 75
    scene.change_profile("reporter", url=scene.url)
    listener = scene.listen("--wake-command", scene.note_wake, profile="reporter")
    assert [message.subject for message in wait_until(lambda: scene.owner.inspect("inbox").items)] == ["Report"]
    wait_until(lambda: "only delivers its outbox" in listener.said())
    assert listener.poll() is None


def test_it_takes_up_a_rotated_token_and_stops_at_a_revoked_one(scene):
    listener = scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: "Listening" in listener.said())
    scene.rotate_token()
    message_id = scene.send()
    wait_until(lambda: scene.wake_outcome(message_id) == "ran")
    scene.owner.revoke_token(read_profile("bob").token_id)
    assert listener.wait() == 1
    assert "UNAUTHENTICATED" in listener.said() and "Traceback" not in listener.said()


def test_it_never_goes_on_waking_once_collecting_has_ended(scene):
    program = """
import threading
from waypost.cli.main import main
from waypost.client.listener import service

def new_token_comes_too_late_for_collecting(refusal, old):
    if threading.current_thread() is not threading.main_thread():
        raise refusal
    return old

service.profile_after = new_token_comes_too_late_for_collecting
service.Waker.wake = lambda *_: None
main()
"""
    scene.owner.revoke_token(read_profile("bob").token_id)
    listener = scene.listen("--wake-command", scene.note_wake, program=[sys.executable, "-c", program])
    assert listener.wait() == 1 and "UNAUTHENTICATED" in listener.said()


def test_a_stop_signal_that_lands_in_a_finalizer_still_stops_it(scene):
    program = """
import signal
from waypost.cli.main import main
from waypost.client.listener.waking import Waker

class Doomed:
    def __del__(self):
        Waker.wake = lambda *_: "needless"
        signal.raise_signal(signal.SIGTERM)

Waker.wake = lambda *_: Doomed() and "needless"
main()
"""
    listener = scene.listen("--wake-command", "true", program=[sys.executable, "-c", program])
    assert listener.wait(PATIENCE_SECONDS) == 0
    assert "Exception ignored" in listener.said()


def test_stopping_it_also_stops_a_wake_that_is_running(scene):
    scene.send()
    command = f"trap 'touch stopped; exit' TERM; {scene.note_wake}; while :; do sleep 0.05; done"
    listener = scene.listen("--wake-command", command)
    wait_until(scene.wakes)
    listener.terminate()
    assert listener.wait(PATIENCE_SECONDS) == 0
    assert (scene.folder / "stopped").exists()


def test_a_second_listener_for_one_agent_is_refused(scene):
    first = scene.listen()
    wait_until(lambda: "Listening" in first.said())
    second = scene.run("listen")
    assert (second.returncode, "already running" in second.stderr) == (1, True)


@pytest.mark.parametrize(
    "options",
    [
        ["--wake", "tmux"],
        ["--wake", "command"],
        ["--wake-command", " "],
        ["--wake", "claude", "--wake-command", "true"],
        ["--wake-target", "pane"],
        ["--wakes-per-hour", "0"],
    ],
    ids=" ".join,
)
def test_options_that_dont_go_together_are_wrong_usage(options, capsys):
    assert run(["listen", *options]) == 2
    assert "--wake" in capsys.readouterr().err
