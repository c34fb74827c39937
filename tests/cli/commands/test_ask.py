import asyncio
import re
import shlex
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.cli.commands.conftest import logged_in
from tests.cli.reference import PAGE
from tests.support import forking
from tests.support.process import WAYPOST, ServerProcess, environment
from waypost.client import AsyncClient, Client, NotReached

DEPLOY = ("-s", "Deploy?", "--option", "Approve", "--option", "Reject")


@pytest.fixture
def meanwhile():
    """Runs a function beside the command, and fails the test if it fails."""
    with ThreadPoolExecutor() as pool:
        started = []
        yield lambda work: started.append(pool.submit(work))
        for each in started:
            each.result()


def question_for(client):
    [question] = client.list_mail(wait_seconds=30).items
    return question.message_id


@pytest.mark.parametrize(("option", "status"), [("Approve", 0), ("Reject", 3)])
def test_a_token_that_can_only_send_gets_the_choice(shell, cast, meanwhile, option, status):
    script = logged_in(shell, cast.url, cast.admin.create_agent("deploy").token, "deploy")

    def choose():
        with cast.admin.as_actor() as owner:
            question = question_for(owner)
            owner.send(in_reply_to=question, body="Hang on, checking")
            owner.send(in_reply_to=question, body=option, note="I looked.")

    meanwhile(choose)
    printed = script("ask", *DEPLOY, "--wait", "1m", status=status)
    assert printed.out == f"{option}\n"
    assert "owner answered, with the note: I looked." in printed.err


def test_the_answer_to_another_question_is_none(alice_cli, bob):
    first, second = (alice_cli.data("ask", "bob", *DEPLOY, "--wait", "0", status=4)["message_id"] for _ in range(2))
    assert first != second
    bob.send(in_reply_to=first, body="Approve")
    printed = alice_cli("ask", "--resume", second, "--wait", "0.1", status=4)
    assert printed.out == ""
    assert f"waypost ask --resume {second}" in printed.err
    assert alice_cli("ask", "--resume", first, "--wait", "0").out == "Approve\n"


def test_a_second_run_gets_the_first_ones_answer_only_under_its_key(alice_cli, bob):
    asking = ("ask", "bob", *DEPLOY, "--wait", "0")
    alice_cli(*asking, "--request-id", "release-7", status=4)
    bob.send(in_reply_to=question_for(bob), body="Approve")
    assert alice_cli.data(*asking, "--request-id", "release-7")["answer"]["option"] == "Approve"
    alice_cli(*asking, status=4)
    assert len(bob.list_mail(box="inbox").items) == 2


@pytest.mark.parametrize(
    ("ending", "out", "status"), [("reply", "No\\u001b[2J\n", 0), ("decline", "", 3), ("cancel", "", 4)]
)
def test_with_no_options_any_real_answer_is_status_0(alice_cli, alice, bob, ending, out, status):
    asked = alice_cli.data("ask", "bob", "-s", "Which port?", "--wait", "0", status=4)["message_id"]
    if ending == "reply":
        bob.send(in_reply_to=asked, body="No\x1b[2J")
    elif ending == "decline":
        bob.complete(asked, outcome="declined", note="Not mine.")
    else:
        alice.revise(asked, action="cancel", note="Never mind.")
    assert alice_cli("ask", "--resume", asked, status=status).out == out


def test_a_question_with_no_options_warns_that_it_is_no_approval(alice_cli, bob):
    assert "even a no" in alice_cli("ask", "bob", "-s", "Deploy?", "--wait", "0", status=4).err
    assert "even a no" not in alice_cli("ask", "bob", *DEPLOY, "--wait", "0", status=4).err


def test_in_python_only_the_first_option_is_a_yes(alice, bob):
    for options, text, is_yes in [(None, "No", False), (["Go", "Stop"], "Go", True)]:
        question = {"subject": "Deploy?", "options": options, "wait_seconds": 0, "request_id": text}
        alice.ask(["bob"], **question)
        bob.send(in_reply_to=question_for(bob), body=text)
        assert alice.ask(["bob"], **question).is_yes is is_yes


def test_a_choice_whose_answer_was_erased_is_no_approval(alice_cli, bob, cast):
    asked = alice_cli.data("ask", "bob", *DEPLOY, "--wait", "0", status=4)["message_id"]
    cast.admin.erase("A secret", message_id=bob.send(in_reply_to=asked, body="Reject").message_id)
    alice_cli("ask", "--resume", asked, status=3)


def test_a_server_that_is_never_reached_is_no_answer_and_leaves_nothing_queued(far_cli, relay):
    relay.stop()
    printed = far_cli("ask", "bob", *DEPLOY, "--wait", "0.5", status=4)
    assert printed.err.count("Can't reach Waypost") == 1
    assert "never confirmed" in printed.err
    assert far_cli.data("outbox")["items"] == []


def test_a_question_whose_confirmation_was_lost_is_asked_once(far_cli, relay, bob, meanwhile):
    relay.lose_answers_to = b"POST /v0/messages"

    def answer_then_mend():
        bob.send(in_reply_to=question_for(bob), body="Approve")
        time.sleep(0.3)
        relay.lose_answers_to = None

    meanwhile(answer_then_mend)
    far_cli("ask", "bob", *DEPLOY, "--wait", "1m")
    assert len(bob.list_mail(box="inbox").items) == 1


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["bob"], 2, "-s"),
        (["bob", *DEPLOY, "--wait", "soon"], 2, "not a duration"),
        (["--resume", "msg_1", *DEPLOY], 2, "only --wait"),
        (["bbo", *DEPLOY], 1, "NOT_FOUND"),
        (["bob", *DEPLOY, "--option", "Approve"], 1, "no two the same"),
    ],
)
def test_a_mistake_ends_it_at_once(alice_cli, words, status, cause):
    assert cause in alice_cli("ask", *words, status=status).err


def test_it_outlives_a_server_that_is_down_at_first_and_killed_later(tmp_path):
    with ServerProcess(tmp_path / "data") as server:
        with server.owner() as owner:
            token = owner.create_agent("deploy").token
        server.stop()
        variables = environment(url=server.url, token=token)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with forking.Popen([WAYPOST, "ask", *DEPLOY, "--wait", "1m"], env=variables, **pipes) as asking:
            assert "Trying again" in asking.stderr.readline()
            server.start()
            question = re.search(r"msg_\w+", asking.stderr.readline())[0]
            server.kill()
            assert "Trying again" in asking.stderr.readline()
            server.start()
            with server.owner() as owner, owner.as_actor() as client:
                client.send(in_reply_to=question, body="Approve")
            assert (asking.stdout.read(), asking.wait()) == ("Approve\n", 0)


def test_ctrl_c_leaves_the_question_open_and_says_how_to_go_on(cast, bob):
    variables = environment(url=cast.url, token=cast.tokens["alice"])
    with forking.Popen([WAYPOST, "ask", "bob", *DEPLOY], env=variables, stderr=subprocess.PIPE, text=True) as asking:
        question = re.search(r"msg_\w+", asking.stderr.readline())[0]
        asking.send_signal(signal.SIGINT)
        assert f"waypost ask --resume {question} --wait 1h" in asking.stderr.read()
        assert asking.wait() == 130
    assert bob.list_mail().owed_count == 1


def test_the_async_client_asks_through_an_outage_without_holding_up_its_loop(cast, relay, bob):
    async def scene():
        down = asyncio.Event()
        async with AsyncClient(relay.url, cast.tokens["alice"]) as alice:
            options = {"options": ["Yes", "No"], "wait_seconds": 60, "on_outage": lambda _: down.set()}
            asking = asyncio.create_task(alice.ask(["bob"], subject="Ship?", **options))
            await down.wait()
            relay.start()
            await asyncio.to_thread(lambda: bob.send(in_reply_to=question_for(bob), body="No"))
            return await asking

    relay.stop()
    answer = asyncio.run(scene())
    assert (answer.option, answer.is_yes) == ("No", False)


def test_the_client_tells_no_answer_from_never_asked(cast, relay, alice):
    assert alice.ask(["bob"], subject="Ship?", wait_seconds=0.05) is None
    relay.stop()
    with Client(relay.url, cast.tokens["alice"]) as far, pytest.raises(NotReached) as fault:
        far.ask(["bob"], subject="Ship?", wait_seconds=0.05, request_id="ship")
    assert fault.value.request_id == "ship"


def test_a_refusal_speaks_of_no_header_and_no_pattern(shell, cast, monkeypatch):
    monkeypatch.setenv("WAYPOST_URL", cast.url)
    monkeypatch.setenv("WAYPOST_TOKEN", "wp_unknown")
    refusal = shell("ask", *DEPLOY, status=1).err
    assert ("Ask the owner for a new token" in refusal, "Bearer" in refusal) == (True, False)
    assert "must be 1 to 128 of" in shell("ask", *DEPLOY, "--request-id", "feature/x", status=1).err
    assert "Bearer TOKEN" in httpx.get(f"{cast.url}/v0/describe", trust_env=False).json()["error"]["message"]


def test_a_question_that_has_its_choice_is_not_withdrawn(alice_cli, bob):
    asked = alice_cli.data("ask", "bob", *DEPLOY, "--wait", "0", status=4)["message_id"]
    bob.send(in_reply_to=asked, body="Approve")
    assert "that choice stands" in alice_cli("cancel", asked, status=1).err


@pytest.mark.parametrize(("option", "out"), [("Approve", "Approve\ndeployed\n"), ("Reject", "Reject\nRefused.\n")])
def test_the_manual_s_script_deploys_only_on_a_yes(cast, meanwhile, tmp_path, option, out):
    [script] = re.findall(r"```sh\n(.*?)```", PAGE.with_name("approvals.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "deploy").write_text("#!/bin/sh\necho deployed\n")
    (tmp_path / "deploy").chmod(0o755)
    variables = environment(url=cast.url, token=cast.admin.create_agent("ci").token, COMMIT="abc123")

    def choose():
        with cast.admin.as_actor() as owner:
            owner.send(in_reply_to=question_for(owner), body=option)

    meanwhile(choose)
    script = script.replace("waypost ask", f"{shlex.quote(str(WAYPOST))} ask")
    assert subprocess.check_output(["sh", "-eu", "-c", script], env=variables, text=True) == out
