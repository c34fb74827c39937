"""A2A, through the official SDK's client. The card is also verified with jwcrypto."""

import asyncio
import base64
import hashlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import rfc8785
from a2a import types as a2a
from a2a.client import ClientConfig, create_client
from a2a.utils import errors
from a2a.utils.signing import create_signature_verifier
from google.protobuf.json_format import MessageToDict, ParseDict
from jwcrypto import jwk, jws
from jwt import PyJWKSet

from tests.support.cast import Owner
from tests.support.process import wait_until
from tests.support.raw_http import Sockets
from tests.support.timing import parked_waits
from tests.support.wire import bearer, decode, http, refused

CARD = "/.well-known/agent-card.json"


class Caller:
    """Each call fetches the card, verifies its signature, and goes where it says."""

    def __init__(self, caller, agent):
        self._token, self._origin, self._url = caller.token, agent.url, f"{agent.url}/a2a/{agent.actor_id}"

    def _call(self, method, request, **fields):
        keys = PyJWKSet.from_dict(http.get(f"{self._origin}/.well-known/jwks.json").json())
        verifier = create_signature_verifier(lambda kid, _: keys[kid], ["ES256"])

        async def call():
            async with httpx.AsyncClient(headers=bearer(self._token), timeout=120, trust_env=False) as session:
                client = await create_client(self._url, ClientConfig(httpx_client=session), signature_verifier=verifier)
                answer = getattr(client, method)(ParseDict(fields, request()))
                return [each.task async for each in answer][0] if method == "send_message" else await answer  # noqa: RUF015

        return decode(json.dumps(MessageToDict(asyncio.run(call()))))

    def send(self, text="Review the plan", wait=False, **message):
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": text}]} | message
        return self._call(
            "send_message", a2a.SendMessageRequest, message=message, configuration={"returnImmediately": not wait}
        )

    def get(self, task, **fields):
        return self._call("get_task", a2a.GetTaskRequest, id=task.id, **fields)

    def cancel(self, task):
        return self._call("cancel_task", a2a.CancelTaskRequest, id=task.id)

    def list(self, **fields):
        return self._call("list_tasks", a2a.ListTasksRequest, **fields)


@pytest.fixture
def bob(owner):
    """He may write to the owner alone, and answers the caller only because he was asked."""
    bob = owner.add("bob", preset="assistant", description="审阅计划")
    owner.call("card.publish", actor_id=bob.actor_id)
    return bob


@pytest.fixture
def caller(alice, bob):
    return Caller(alice, bob)


def state(task):
    return task.status.state.removeprefix("TASK_STATE_")


def mail_of(task):
    return decode(json.dumps({"message_id": task.metadata.message_id, "obligation_id": task.id}))


def rpc(caller, actor_id, method, params, **options):
    body = {"content": json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})} | options
    return caller.request("POST", f"/a2a/{actor_id}", headers={"a2a-version": "1.0"}, **body)


def every_method(task_id):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": "Hi"}], "taskId": task_id}
    return {
        **{name: {"message": message} for name in ("SendMessage", "SendStreamingMessage")},
        **{name: {"id": task_id} for name in ("GetTask", "CancelTask", "SubscribeToTask")},
        **{f"{verb}TaskPushNotificationConfig": {"taskId": task_id, "id": "a"} for verb in ("Create", "Get", "Delete")},
        "ListTaskPushNotificationConfigs": {"taskId": task_id},
        "ListTasks": {},
        "GetExtendedAgentCard": {},
    }


def test_a_task_follows_the_agents_own_signatures_and_ends_with_its_bound_result(caller, bob):
    task = caller.send("Review the plan\nIt is short.")
    assert (state(task), task.metadata.state) == ("SUBMITTED", "DELIVERY_PENDING")
    bob.ack(mail_of(task), "received")
    assert (state(caller.get(task)), caller.get(task).metadata.state) == ("SUBMITTED", "DELIVERED_CONFIRMED")
    opened = bob.open(mail_of(task))
    assert (opened.kind, opened["from"], opened.subject) == ("task", "alice", "Review the plan")
    bob.ack(mail_of(task), "processed")
    assert state(caller.get(task)) == "WORKING"

    bob.complete(mail_of(task), result={"filename": "审阅.md", "text": "好。"}, note="Here it is.")
    done = caller.get(task)
    [artifact] = done.artifacts
    assert (state(done), done.status.message.parts[0].text) == ("COMPLETED", "Here it is.")
    assert (artifact.name, artifact.parts[0].text) == ("审阅.md", "好。")
    assert artifact.metadata.sha256 == hashlib.sha256("好。".encode()).hexdigest()


@pytest.mark.parametrize("size", [1000, 2 << 20])
def test_a_binary_result_comes_inline_or_when_large_as_a_link(caller, alice, bob, size):
    task, content = caller.send(), b"\xff" * size
    bob.complete(mail_of(task), result_ref=bob.upload(content).blob_id)
    [part] = caller.get(task).artifacts[0].parts
    assert content == (
        base64.b64decode(part.raw) if size == 1000 else http.get(part.url, headers=bearer(alice.token)).content
    )


def test_a_second_library_verifies_the_card_which_shows_the_public_origin_and_keeps_its_key(start_server):
    server = start_server(public_origin="https://mail.example.test")
    owner = Owner(server)
    agent = owner.add("稳稳")
    assert http.get(f"{server.url}/.well-known/jwks.json").status_code == 404
    endpoint = f"https://mail.example.test/a2a/{agent.actor_id}"
    assert owner.call("card.publish", actor_id=agent.actor_id).card_url == endpoint + CARD
    keys = http.get(f"{server.url}/.well-known/jwks.json")
    assert "d" not in keys.json()["keys"][0]
    server.restart()

    def verify(card):
        token = jws.JWS()
        token.deserialize(json.dumps(signature))
        token.verify(jwk.JWK(**keys.json()["keys"][0]), detached_payload=rfc8785.dumps(card))
        return token.jose_header

    card = http.get(f"{server.url}/a2a/{agent.actor_id}{CARD}").json()
    [signature] = card.pop("signatures")
    assert verify(card)["jku"] == "https://mail.example.test/.well-known/jwks.json"
    assert [each["url"] for each in card["supportedInterfaces"]] == [endpoint]
    assert not any(card["capabilities"].values())
    with pytest.raises(jws.InvalidJWSSignature):
        verify(card | {"name": "Someone else"})


def test_card_and_endpoint_are_404_unless_published(owner, alice, bob):
    def statuses(agent):
        card = http.get(f"{owner.url}/a2a/{agent.actor_id}{CARD}")
        return card.status_code, rpc(alice, agent.actor_id, "ListTasks", {}).status_code

    assert (statuses(alice), statuses(bob)) == ((404, 404), (200, 200))
    owner.disable(bob)
    assert statuses(bob) == (404, 404)
    owner.call("actor.enable", actor_id=bob.actor_id)
    assert not owner.call("card.withdraw", actor_id=bob.actor_id).published
    assert statuses(bob) == (404, 404)


def test_another_caller_gets_nothing_from_any_method(owner, caller, bob, outsider):
    task = caller.send("Secret plan")
    revoked = owner.add("revoked")
    owner.revoke(revoked)

    def answers(who, actor_id, task_id):
        given = [rpc(who, actor_id, method, params) for method, params in every_method(task_id).items()]
        return [(each.status_code, each.json().get("error") or each.json()["result"]) for each in given]

    for other in (owner.add("carol"), owner.add("reporter", preset="report"), owner.observer(), bob, outsider, revoked):
        assert answers(other, bob.actor_id, task.id) == answers(other, bob.actor_id, "obl_none")
        assert "Secret" not in repr(seen := answers(other, bob.actor_id, task.id)) and task.id not in repr(seen)
    assert answers(outsider, bob.actor_id, task.id) == answers(outsider, "act_none", task.id)
    assert {status for status, _ in answers(revoked, bob.actor_id, task.id)} == {401}
    assert (state(caller.get(task)), bob.subjects()) == ("SUBMITTED", ["Secret plan"])
    with refused("NOT_FOUND"):
        outsider.owner.call("card.withdraw", actor_id=bob.actor_id)


def test_a_token_that_may_not_write_to_the_agent_is_forbidden(owner, bob):
    message = {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hi"}]}
    assert (
        rpc(owner.add("reporter", preset="report"), bob.actor_id, "SendMessage", {"message": message}).status_code
        == 403
    )
    assert bob.subjects() == []


def test_a_token_that_cannot_read_sees_the_state_and_no_content(owner, alice, bob):
    caller = Caller(owner.token_for(alice, ["message.send"]), bob)
    task = caller.send()
    bob.complete(mail_of(task), result={"filename": "secret.txt", "text": "secret"}, note="secret")
    assert state(caller.get(task)) == "COMPLETED" and "secret" not in repr(caller.get(task))


@pytest.mark.both_engines
def test_a_question_needs_input_until_it_is_answered_and_retries_store_nothing_twice(caller, bob):
    task = caller.send(messageId="first")
    sibling = caller.send("Another", contextId=task.contextId)
    assert caller.send(messageId="first").id == task.id and sibling.contextId == task.contextId
    bob.reply(mail_of(task), kind="question", ack="read", body={"text": "Which plan?", "options": ["A", "B"]})
    asked = caller.get(task)
    assert (state(asked), state(caller.get(sibling))) == ("INPUT_REQUIRED", "SUBMITTED")
    assert asked.status.message.parts == [{"text": "Which plan?"}, {"data": {"options": ["A", "B"]}}]

    for _ in range(2):
        answered = caller.send("Plan A", taskId=task.id, messageId="answer")
        assert state(answered) == "WORKING"
    said = [(each.role, each.parts[0].text) for each in answered.history]
    assert said == [("ROLE_USER", "Review the plan"), ("ROLE_AGENT", "Which plan?"), ("ROLE_USER", "Plan A")]
    assert [each.messageId for each in caller.get(task, historyLength=1).history] == ["answer"]
    assert len(bob.subjects(box="inbox")) == 3
    with pytest.raises(errors.InvalidParamsError, match="other content"):
        caller.send("Something else", messageId="first")


def test_a_choice_needs_input_until_one_of_its_options_is_sent(caller, bob):
    task = caller.send()
    bob.reply(mail_of(task), kind="question", expect="choice", body={"text": "Which plan?", "options": ["A", "B"]})
    assert state(caller.get(task)) == "INPUT_REQUIRED"
    assert [state(caller.send(text, taskId=task.id)) for text in ("Hang on", "B")] == ["INPUT_REQUIRED", "WORKING"]


@pytest.mark.parametrize("seconds", [0, pytest.param(52, marks=pytest.mark.slow)])
def test_a_blocking_send_waits_for_the_result_however_long_that_takes(caller, bob, seconds):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(caller.send, wait=True)
        wait_until(lambda: parked_waits(bob.owner.server, bob.owner.space_id))
        with pytest.raises(TimeoutError):
            waiting.result(seconds)
        bob.complete(bob.mail().items[0], result={"filename": "a.txt", "text": "Done"})
        assert state(waiting.result()) == "COMPLETED"


def test_a_blocking_send_that_a_restart_cuts_short_is_told_to_repeat_and_then_gets_the_question(own_server):
    owner = Owner(own_server)
    alice, bob = owner.add("alice"), owner.add("bob")
    owner.call("card.publish", actor_id=bob.actor_id)
    params = {"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": "Hi"}]}}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rpc, alice, bob.actor_id, "SendMessage", params)
        wait_until(lambda: parked_waits(own_server, owner.space_id))
        own_server.restart()
        assert waiting.result().status_code == 503 and "messageId" in waiting.result().text
    [task] = bob.mail().items
    bob.reply(task, kind="question")
    answer = rpc(alice, bob.actor_id, "SendMessage", params).json()["result"]
    assert answer["task"]["status"]["state"] == "TASK_STATE_INPUT_REQUIRED"


@pytest.mark.parametrize(
    ("content_type", "code"),
    [("text/plain", -32005), ("Application/JSON; charset=utf-8", None), ("application/a2a+json", None)],
)
def test_a_body_that_is_declared_as_something_else_than_json_is_refused(alice, bob, content_type, code):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}})
    headers = {"a2a-version": "1.0", "content-type": content_type}
    answer = alice.request("POST", f"/a2a/{bob.actor_id}", headers, content=body).json()
    assert answer.get("error", {}).get("code") == code


def test_a_blocking_send_stays_sent_when_its_client_goes_and_huge_data_is_refused(owner, alice, bob):
    def body(part):
        message = {"messageId": "m", "role": "ROLE_USER", "parts": [part]}
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}})

    path = f"/a2a/{bob.actor_id}"
    with Sockets(owner.url) as sockets:
        sockets.post(path, alice.token, body({"text": "Review the plan"}), a2a_version="1.0")
        wait_until(lambda: bob.subjects())
    wait_until(lambda: not parked_waits(owner.server, owner.space_id))
    refusal = alice.request("POST", path, {"a2a-version": "1.0"}, content=body({"data": [1] * 6000}))
    assert "5,000 values" in refusal.json()["error"]["message"]
    assert bob.subjects() == ["Review the plan"]


@pytest.mark.parametrize(("outcome", "expected"), [("declined", "REJECTED"), ("failed", "FAILED")])
def test_an_ended_task_keeps_its_state_and_takes_nothing_more(caller, alice, bob, outcome, expected):
    task = caller.send()
    bob.complete(mail_of(task), outcome=outcome, note="No.")
    with pytest.raises(errors.TaskNotCancelableError):
        caller.cancel(task)
    with pytest.raises(errors.UnsupportedOperationError):
        caller.send(taskId=task.id)
    assert state(caller.get(task)) == expected
    alice.revise(mail_of(task), "reopen")
    assert state(caller.get(task)) == expected


def test_cancelling_tells_the_agent_once(caller, bob):
    task = caller.send()
    assert [state(caller.cancel(task)) for _ in range(2)] == ["CANCELED", "CANCELED"]
    assert (len(bob.subjects()), bob.mail().owed_count) == (2, 0)


@pytest.mark.both_engines
def test_tasks_are_listed_by_last_change_in_pages_and_by_filter(owner, caller, alice, bob):
    owner.add("carol")
    alice.send("carol", kind="task")
    first, second, third = caller.send(), caller.send(contextId="mine"), caller.send(contextId="mine")
    bob.complete(mail_of(first), result={"filename": "a.txt", "text": "Done"})

    page = caller.list(pageSize=2)
    rest = caller.list(pageSize=2, pageToken=page.nextPageToken)
    assert [task.id for task in page.tasks + rest.tasks] == [first.id, third.id, second.id]
    assert page.totalSize == 3 and "nextPageToken" not in rest and "artifacts" not in page.tasks[0]
    assert [task.id for task in caller.list(contextId="mine").tasks] == [third.id, second.id]
    [done] = caller.list(status="TASK_STATE_COMPLETED", includeArtifacts=True).tasks
    assert done.artifacts[0].parts[0].text == "Done"
    assert [task.id for task in caller.list(statusTimestampAfter=done.status.timestamp).tasks] == [first.id]
    with pytest.raises(errors.InvalidParamsError):
        caller.list(pageToken="damaged")


def test_files_data_and_links_reach_the_agent_through_the_privacy_rules(owner, caller, bob):
    owner.set_privacy("email", allow_uninspected_attachments=True)
    parts = [
        {"text": "x" * 110 + " ada@example.com"},
        {"data": {"pages": 3, "ratio": 0.5}},
        {"url": "urn:plan:7"},
        {"raw": base64.b64encode(b"\x00\xff").decode(), "filename": "a.bin"},
    ]
    opened = bob.open(mail_of(caller.send(parts=parts, metadata={"ticket": 7})))
    text, data, link = opened.body.text.split("\n\n")
    assert "ada@" not in repr(opened) and text.endswith("[REDACTED]")
    assert (data.split(), link) == (["{", '"pages":', "3,", '"ratio":', "0.5", "}"], "urn:plan:7")
    assert (opened.metadata, bob.download(opened.attachment_ids[0])) == ({"ticket": 7}, b"\x00\xff")


@pytest.mark.both_engines
def test_bad_input_gets_the_protocols_own_error_and_stores_nothing(alice, bob):
    def code(method, params=None, **options):
        return rpc(alice, bob.actor_id, method, params, **options).json()["error"]["code"]

    message = {"messageId": "1", "role": "ROLE_USER"}
    assert code("", content=b"{") == code("", content=b'{"a": 1, "a": 2}') == -32700
    assert code("Nothing", {}) == -32601
    assert code("GetTask", {"id": "\0"}) == -32001
    assert code("ListTasks", {"pageSize": 101}) == code("ListTasks", {"contextId": "\0"}) == -32602
    for fields in (
        {},
        {"parts": [{}]},
        {"parts": [{"text": "\0"}]},
        {"parts": [{"text": "a"}], "contextId": "thr_none"},
    ):
        assert code("SendMessage", {"message": message | fields}) == -32602
    assert rpc(alice, bob.actor_id, "", None, content=b" " * (2 << 20)).status_code == 413
    assert bob.subjects() == []
