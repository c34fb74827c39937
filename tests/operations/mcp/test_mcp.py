"""What is particular to MCP: the endpoint, the list of tools, and the leniencies."""

import asyncio
import json

import pytest
from mcp import MCPError

from tests.support.cast import ALL_SCOPES, Owner
from tests.support.official_mcp import official_client
from tests.support.wire import MCP_2025, MCP_2026, bearer, decode, http, mcp_request, post_mcp, refused
from waypost.api.mcp import plain_calls
from waypost.api.mcp.instructions import INSTRUCTIONS
from waypost.api.mcp.tools import TOOLS

REVISIONS = ["2025-03-26", "2025-06-18", MCP_2025, MCP_2026]
LISTED = (
    "describe send open mail ack commitments complete revise claim progress reserve blob_get memory_publish memory_read"
)
UNLISTED = (
    "message_get inbox status reservations blob_prepare blob_commit memory_compare subscribe subscriptions unsubscribe"
)


@pytest.fixture
def transport():
    return "mcp"


def tools_of(agent, path="/mcp"):
    return post_mcp(agent.url, agent.token, "tools/list", {}, path=path).json()["result"]["tools"]


def names(tools):
    return {tool["name"].removeprefix("waypost_") for tool in tools}


def schemas_in(schema):
    yield schema
    for member in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        yield from schemas_in(member)


def post_call(agent, tool, arguments, revision=MCP_2026, edit=lambda body: body, **changed_headers):
    headers, body = mcp_request("tools/call", {"name": f"waypost_{tool}", "arguments": arguments}, revision)
    headers |= bearer(agent.token) | {name.replace("_", "-"): value for name, value in changed_headers.items()}
    return http.post(f"{agent.url}/mcp", headers=headers, content=edit(body))


@pytest.mark.parametrize(("mode", "revision"), [("legacy", MCP_2025), ("auto", MCP_2026)])
def test_the_official_client_hands_over_a_task_and_gets_its_result(alice, bob, mode, revision):
    async def call(client, tool, **arguments):
        result = await client.call_tool(f"waypost_{tool}", arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error is not result.structured_content["ok"]
        return decode(result.content[0].text)

    async def story():
        async with official_client(alice, mode) as asker, official_client(bob, mode) as worker:
            assert (asker.protocol_version, asker.instructions) == (revision, INSTRUCTIONS)
            assert {tool.name for tool in (await asker.list_tools()).tools} == {f"waypost_{n}" for n in LISTED.split()}
            sent = await call(asker, "send", recipient_ids=["bob"], kind="task", subject="Count", body="数一数")
            [item] = (await call(worker, "mail")).data.items
            assert (await call(worker, "open", message_id=item.message_id)).data.body.text == "数一数"
            assert (
                await call(worker, "complete", obligation_id=item.obligation_id)
            ).error.code == "RESULT_REF_REQUIRED"
            await call(worker, "complete", obligation_id=item.obligation_id, result={"filename": "n.txt", "text": "42"})
            [ended] = (await call(asker, "commitments", message_id=sent.data.message_id)).data.items
            assert (await call(asker, "blob_get", blob_id=ended.result.blob_id)).data.text == "42"
            with pytest.raises(MCPError, match="waypost_send"):
                await asker.call_tool("waypost_sned", {})

    asyncio.run(story())


@pytest.mark.parametrize("revision", REVISIONS[:-1])
@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
def test_each_2025_revision_is_agreed_to_with_no_session(alice, revision, path):
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
    answer = post_mcp(alice.url, alice.token, "initialize", hello, revision, path)
    assert answer.json()["result"]["protocolVersion"] == revision
    assert "mcp-session-id" not in answer.headers
    assert answer.headers["cache-control"] == "no-store"


def test_no_stream_is_held_open(alice):
    assert alice.request("GET", "/mcp", headers={"accept": "text/event-stream"}).status_code == 405
    assert "error" in post_mcp(alice.url, alice.token, "subscriptions/listen", {"notifications": {}}).text


@pytest.mark.parametrize("revision", [MCP_2025, MCP_2026])
def test_the_default_list_of_tools_is_within_10_kb(owner, alice, revision):
    answer = post_mcp(alice.url, owner.token_for(alice, ALL_SCOPES).token, "tools/list", {}, revision)
    assert names(answer.json()["result"]["tools"]) == set(LISTED.split())
    assert len(answer.content) <= 10_000


def test_a_token_is_shown_only_the_tools_that_it_may_use(owner, alice):
    assert names(tools_of(owner.add("reporter", "report"))) == {"describe", "send", "commitments", "revise", "blob_get"}
    assert names(tools_of(owner.token_for(alice, ALL_SCOPES), "/mcp?tools=all")) == {*LISTED.split(), *UNLISTED.split()}


def test_schemas_are_flat_and_every_array_has_items(owner, alice):
    for tool in tools_of(owner.token_for(alice, ALL_SCOPES), "/mcp?tools=all"):
        for schema in schemas_in(tool["inputSchema"]):
            assert schema.keys() <= {"type", "properties", "required", "items", "enum", "description"}
            assert schema["type"] in ("object", "array", "string", "integer", "number", "boolean")
            assert ("items" in schema) == (schema["type"] == "array")
            assert set(schema.get("required", [])) <= schema.get("properties", {}).keys()


def test_the_wording_names_only_fields_that_exist():
    for tool in TOOLS.values():
        fields = {name for schema in schemas_in(tool.shape) for name in schema.get("properties", {})}
        wording = tool.operation.wording
        assert {*wording.notes, *wording.rare} <= fields, tool.name


def test_a_tool_that_signs_or_stores_is_not_marked_read_only(alice):
    writing = [tool for tool in tools_of(alice) if not tool["annotations"].get("readOnlyHint")]
    assert names(writing) == {
        "send",
        "open",
        "ack",
        "complete",
        "revise",
        "claim",
        "progress",
        "reserve",
        "memory_publish",
    }


@pytest.mark.parametrize("method", ["initialize", "server/discover", "tools/list", "tools/call"])
def test_a_bad_token_is_http_401(server, owner, alice, method):
    alice.describe()
    owner.revoke(alice)
    for token in ("wp_unknown", server.secret, alice.token):
        answer = post_mcp(server.url, token, method, {"name": "waypost_send"})
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_with_oauth_on_the_401_points_to_the_metadata(start_server):
    server = start_server(oauth="on")
    challenge = post_mcp(server.url, "wp_unknown", "tools/list", {}).headers["www-authenticate"]
    assert challenge == f'Bearer resource_metadata="{server.url}/.well-known/oauth-protected-resource/mcp"'
    assert Owner(server, "mcp").add("alice").describe().capabilities.oauth


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize("arguments", [{}, {"limit": -1}])
def test_a_plain_call_gets_the_answer_that_the_sdk_gives(alice, bob, revision, arguments):
    def with_extra_member(body):
        return body.replace(b"{", b'{"extra": 1, ', 1)

    headers, body = mcp_request("tools/call", {"name": "waypost_commitments", "arguments": arguments}, revision)
    scope = {"type": "http", "headers": [(name.encode(), value.encode()) for name, value in headers.items()]}
    assert plain_calls.recognise(scope, json.loads(body))
    assert not plain_calls.recognise(scope, json.loads(with_extra_member(body)))

    alice.send("bob", kind="task", subject="计划")
    direct, by_sdk = (post_call(bob, "commitments", arguments, revision, edit) for edit in (bytes, with_extra_member))
    assert (direct.status_code, direct.json()) == (by_sdk.status_code, by_sdk.json())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"mcp_name": "waypost_mail"}, 400),
        ({"mcp_method": "tools/list"}, 400),
        ({"mcp_protocol_version": "2031-01-01"}, 400),
        ({"accept": "text/html"}, 406),
        ({"content_type": "text/plain"}, 400),
        ({"origin": "https://elsewhere.example"}, 403),
        ({"host": "elsewhere.example"}, 403),
    ],
)
def test_a_call_with_wrong_headers_stores_nothing(alice, bob, headers, status):
    answer = post_call(alice, "send", {"recipient_ids": ["bob"], "subject": "S", "body": "B"}, **headers)
    assert answer.status_code == status
    assert bob.subjects() == []


@pytest.mark.parametrize("revision", [MCP_2025, MCP_2026])
@pytest.mark.parametrize("subject", [b'"a", "subject": "b"', b'"\\ud83d"', b"NaN", b'"\xff"', b'"\\u0000"'])
def test_json_is_as_strict_as_over_http(alice, revision, subject):
    answer = post_call(
        alice, "send", {"subject": "S", "body": "B"}, revision, lambda body: body.replace(b'"S"', subject)
    )
    assert decode(answer.text).result.structuredContent.error.code == "INVALID_ARGUMENT"
    assert alice.subjects(box="sent") == []


@pytest.mark.parametrize(("body", "code"), [(b"{", -32700), (b"[" * 100_000, -32700), (b"[]", -32600), (b"{}", -32600)])
def test_what_is_no_request_gets_a_json_rpc_error(alice, body, code):
    answer = post_call(alice, "mail", {}, MCP_2025, lambda _: body)
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, code)


@pytest.mark.parametrize("recipients", ['["bob"]', ' [ "@bob" ] ', "bob"])
def test_a_list_may_come_as_json_text_or_as_its_one_member(alice, bob, recipients):
    assert bob.get(alice.send(recipient_ids=recipients)).recipient_ids == [bob.actor_id]


def test_objects_may_come_as_json_text_at_any_level(alice, bob):
    file = json.dumps({"filename": "a.txt", "text": "[1]"})
    body = json.dumps({"text": "Which?", "options": '["a", "b"]'})
    for attachments in (file, [file], f"[{file}]", json.loads(file)):
        message = bob.open(alice.send("bob", body=body, metadata='{"run": 7}', attachments=attachments))
        assert (message.body, message.metadata) == ({"text": "Which?", "options": ["a", "b"]}, {"run": 7})
        assert bob.download(message.attachments[0].blob_id) == b"[1]"


@pytest.mark.parametrize("text", ["Hello", "", "[1, 2]", '{"total": 3}', '{"text": "a", "lang": "en"}', '{"text": 1}'])
def test_a_body_may_be_plain_text_even_if_that_is_json(alice, bob, text):
    assert bob.get(alice.send("bob", body=text)).body.text == text


def test_a_field_declared_as_text_is_never_decoded(alice, bob):
    text, metadata = '{"text": "x"}', {"list": "[1]", "empty": "", "none": None}
    message = bob.get(alice.send("bob", subject='["x"]', body={"text": text, "options": [text]}, metadata=metadata))
    assert (message.subject, message.body, message.metadata) == ('["x"]', {"text": text, "options": [text]}, metadata)


def test_an_empty_optional_id_cursor_or_query_is_not_given(alice, bob):
    sent = alice.send("bob", thread_id="", in_reply_to="", request_id="", attachment_ids="", consumer_id="")
    assert bob.mail(cursor="", query="", thread_id="", after_message_id="", **{"from": ""}) == bob.mail()
    bob.call("receipt.ack", items={"item_id": "", "message_id": sent.message_id, "stage": "read"}, checkpoint_cursor="")
    assert alice.delivery(sent).state == "READ"
    with refused("INVALID_ARGUMENT", "message_id"):
        bob.call("message.open", message_id="")


def test_http_takes_none_of_these_liberties(alice, bob):
    for fields in (
        {"recipient_ids": "bob"},
        {"body": "Hello"},
        {"thread_id": ""},
        {"metadata": "{}"},
        {"subject": 1},
        {"due_in_seconds": "60"},
        {"due_in_seconds": 0},
        {"invite": [""]},
        {"wait_for_previous": True},
    ):
        with refused("INVALID_ARGUMENT", next(iter(fields))):
            alice.over("http").send(**fields)
