"""A team at work through the official client, with only the tools and fields that are listed by default."""

import asyncio
import base64
import json
from contextlib import AsyncExitStack

import httpx
import jsonschema
import pytest
from mcp import MCPError

from tests.support.model import MOST_BYTES, field_of, parts_of, size
from tests.support.official_mcp import official_client
from tests.support.process import wait_until
from tests.support.timing import parked_waits
from tests.support.wire import MCP_2025, MCP_2026, bearer, decode, mcp_request, refused


@pytest.fixture
def transport():
    return "model"


def play(story, mode, *agents):
    """Each agent becomes a function that calls a tool, and refuses what the tool's listed schema doesn't offer."""

    async def model(stack, agent):
        client = await stack.enter_async_context(official_client(agent, mode))
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}

        async def call(tool, **arguments):
            jsonschema.validate(arguments, schemas[f"waypost_{tool}"] | {"additionalProperties": False})
            answer = decode((await client.call_tool(f"waypost_{tool}", arguments)).content[0].text)
            return answer.data if answer.ok else answer.error

        return call

    async def run():
        async with AsyncExitStack() as stack:
            await story(*[await model(stack, agent) for agent in agents])

    asyncio.run(run())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_worker_takes_and_finishes_a_task_in_two_tool_calls(alice, bob, mode):
    sent = alice.task("team", text="Count the words.")

    async def story(worker):
        task = (await worker("claim")).task
        assert (task.body.text, "next_offset" in task) == ("Count the words.", False)
        await worker("complete", obligation_id=task.message_id, result="42 words")

    play(story, mode, bob)
    ended = alice.delivery(sent)
    assert (ended.status, alice.download(ended.result.blob_id)) == ("closed", b"42 words")


def test_a_result_is_sent_back_by_its_own_id_and_its_worker_is_not_left_idle(alice, bob, carol):
    task = alice.task("team", needs_acceptance=True)

    async def story(lead, worker, other):
        await worker("claim")
        await worker("complete", obligation_id=task.message_id, result="A draft")
        assert await worker("claim") == {"task": None}
        [draft] = (await lead("mail"))["items"]
        assert "code" in await other("revise", obligation_id=draft.message_id, action="accept")
        again = await lead("revise", obligation_id=draft.message_id, action="reopen", note="Add tests")
        idle = await worker("claim")
        assert (idle.task, idle.owed_count) == (None, 1)

        await worker("complete", obligation_id=again.new_message_id, result="With tests")
        assert (await lead("revise", obligation_id=draft.message_id, action="accept")).code == "OBLIGATION_CLOSED"
        _, final = (await lead("mail"))["items"]
        assert (await lead("revise", obligation_id=final.message_id, action="accept")).status == "closed"

    play(story, "auto", alice, bob, carol)


def test_an_answered_question_is_not_said_to_be_only_read(alice, bob):
    asked = alice.send("bob", kind="question")
    bob.reply(asked)
    owed = alice.delivery(asked)
    assert (owed.status, "honest_note" in owed) == ("closed", False)


def test_an_unknown_tool_is_answered_with_the_listed_ones(alice):
    async def story():
        async with official_client(alice, "auto") as client:
            names = ", ".join(tool.name for tool in (await client.list_tools()).tools)
            with pytest.raises(MCPError) as refusal:
                await client.call_tool("claim", {})
            assert str(refusal.value) == f"There is no such tool. There are: {names}."

    asyncio.run(story())


def test_a_lead_splits_a_job_and_two_workers_do_it(alice, bob, carol):
    async def story(lead, first, second):
        job = {"recipient_ids": ["team"], "kind": "task", "body": {"text": "See the subject."}}
        parser = (await lead("send", **job, subject="Parser", needs_acceptance=True)).message_id
        docs = (await lead("send", **job, subject="Docs", after=[parser])).message_id
        assert ((await first("claim")).task.message_id, (await second("claim")).task) == (parser, None)

        await first("reserve", paths=["src/"], note="Parser")
        assert (await second("reserve", paths=["src/a.py"])).code == "RESERVED"
        assert (await first("reserve", paths=["src/"], release=True)).released == ["src/"]
        await first("progress", obligation_id=parser, note="Half done")
        await first("complete", obligation_id=parser, outcome="released", note="Out of time")
        notes = (await second("claim", message_id=parser)).task.obligation.notes
        assert [note.text for note in notes] == ["Half done", "Out of time"]

        await second("complete", obligation_id=parser, result="It parses")
        again = (await lead("revise", obligation_id=parser, action="reopen", note="Add tests")).new_message_id
        await second("complete", obligation_id=again, result="Tested")
        assert (await lead("revise", obligation_id=again, action="accept")).status == "closed"
        moved = (await lead("revise", obligation_id=docs, action="reassign", to="bob")).new_message_id
        assert [each.preview for each in (await first("open", message_id=moved)).inputs] == ["Tested"]

    play(story, "auto", alice, bob, carol)


def test_a_team_talks_in_a_thread_and_waits_for_a_choice(owner, alice, bob, carol):
    async def story(asker, chooser):
        news = await asker("send", recipient_ids=["team"], subject="News", body={"text": "Shipping today"})
        reply = {"in_reply_to": news.message_id, "body": {"text": "Good"}}
        assert len((await chooser("send", **reply, reply_all=True, invite=["owner"])).obligations) == 3
        copy = await chooser("send", recipient_ids=["owner"], forward_id=news.message_id)
        assert "Shipping today" in owner.in_person().get(copy).body.text

        question = {"recipient_ids": ["bob"], "kind": "question", "expect": "choice", "subject": "Ship?"}
        asked = await asker("send", **question, body={"text": "Ship?", "options": ["Yes", "No"]}, wait_seconds=0.05)
        assert "answer" not in asked
        waited, _ = await asyncio.gather(
            asker("commitments", message_id=asked.message_id, wait_seconds=50),
            chooser("send", in_reply_to=asked.message_id, body={"text": "No"}, note="Tests fail"),
        )
        assert (waited.answer.option, waited.answer.note) == ("No", "Tests fail")

    play(story, "legacy", alice, bob)


def test_a_long_claimed_task_comes_in_parts_and_reading_on_takes_no_second_task(alice, bob):
    text = "长" * 8000 + "end"
    sent, _ = alice.task("team", text=text), alice.task("team")
    task = bob.claim()
    assert alice.delivery(sent).state == "DELIVERY_PENDING"
    with refused("INVALID_ARGUMENT", "waypost_open"):
        bob.claim(offset=task.next_offset)
    assert "".join(part.body.text for part in parts_of(bob, sent, task)) == text
    assert (alice.delivery(sent).state, bob.mail().claimable_count) == ("READ", 1)


def test_over_http_too_a_task_that_is_claimed_in_parts_is_signed_with_the_last(alice, bob):
    sent, bob = alice.task("team", text="x" * 8001), bob.over("http")
    first = bob.claim(offset=0)
    assert (first.obligation.state, bob.open(sent, offset=first.next_offset).obligation.state) == (
        "DELIVERY_PENDING",
        "READ",
    )


def test_a_task_with_many_inputs_names_those_that_it_leaves_out(alice, bob, carol):
    parts = [alice.task("bob") for _ in range(30)]
    alice.task("team", after=[part.message_id for part in parts])
    for part in parts:
        bob.complete(part, result="word " * 100)
    task = carol.claim()
    assert (task.inputs_has_more, task.shortened, size(task) < MOST_BYTES) == (True, ["inputs"], True)
    inputs = field_of(carol, "message.open", "inputs", message_id=task.message_id)
    assert [each.message_id for each in inputs] == [part.message_id for part in parts]
    assert carol.call("message.open", message_id=inputs[-1].result_message_id).attachments


@pytest.mark.parametrize("text", ["[1]", '{"total": 3}', '{"filename": "a.txt"}', '{"text": "a"}', "{oops"])
def test_a_result_may_be_plain_text_even_if_that_is_json(alice, bob, text):
    bob.complete(sent := alice.task("bob"), result=text)
    assert alice.download(alice.delivery(sent).result.blob_id) == text.encode()


def test_a_result_may_be_a_file_given_as_json_text(alice, bob):
    file = json.dumps({"filename": "a.bin", "base64": base64.b64encode(b"\xff\x00").decode()})
    bob.complete(sent := alice.task("bob"), result=file)
    result = alice.delivery(sent).result
    assert (result.filename, alice.download(result.blob_id)) == ("a.bin", b"\xff\x00")


@pytest.mark.parametrize("revision", [MCP_2025, MCP_2026])
@pytest.mark.parametrize("start", [b"{", b'{"extra": 1, '], ids=["plain", "through the SDK"])
def test_a_waiting_claim_whose_caller_has_hung_up_takes_no_task(server, owner, alice, bob, revision, start):
    headers, body = mcp_request("tools/call", {"name": "waypost_claim", "arguments": {"wait_seconds": 50}}, revision)

    async def hang_up():
        async with httpx.AsyncClient(headers=headers | bearer(bob.token), timeout=60, trust_env=False) as session:
            waiting = asyncio.create_task(session.post(f"{bob.url}/mcp", content=body.replace(b"{", start, 1)))
            await asyncio.to_thread(wait_until, lambda: parked_waits(server, owner.space_id))
            waiting.cancel()

    asyncio.run(hang_up())
    wait_until(lambda: not parked_waits(server, owner.space_id))
    assert alice.delivery(alice.task("team")).status == "unclaimed"
