import asyncio
import hashlib
import random

import pytest

from tests.support.cast import Owner
from tests.support.official_mcp import official_client
from tests.support.timing import clock_ahead, parked
from tests.support.wire import encode


def test_a_recipient_who_stopped_reading_shows_as_pending_with_its_last_receipt(start_server):
    alice, bob = map(Owner(server := start_server()).add, ("alice", "bob"))
    last_signed_at = bob.open(alice.send("bob")).obligation.receipts[0].signed_at
    server.restart(**clock_ahead(3 * 86400))
    bob.mail()
    delivery = alice.delivery(alice.send("bob"))
    assert (delivery.state, delivery.recipient_last_receipt_at) == ("DELIVERY_PENDING", last_signed_at)
    assert last_signed_at[:10] < delivery.committed_at[:10]


def test_two_recipients_have_two_states(owner, alice, bob):
    sent = alice.send("bob", owner.add("carol").handle)
    bob.open(sent)
    states = {each.to: each.state for each in alice.obligations(message_id=sent.message_id).items}
    assert states == {"bob": "READ", "carol": "DELIVERY_PENDING"}


def test_listing_twice_gives_the_same_mail_and_no_receipt(owner, alice, bob):
    alice.send("bob")
    assert (bob.mail(), bob.feed()) == (bob.mail(), bob.feed())
    assert (bob.subjects(), owner.inspect("receipts")) == (["Plan"], [])


def test_answered_work_is_not_repeated_after_a_restart(start_server):
    alice, bob = map(Owner(server := start_server(), "mcp").add, ("alice", "bob"))
    bob.reply(alice.send("bob", kind="question"), ack="processed")
    server.restart()
    page = bob.mail()
    assert (page.items, page.unread_count, page.owed_count, bob.obligations().items) == ([], 0, 0, [])


def test_an_mcp_client_goes_on_after_a_restart_between_two_calls(start_server):
    alice = Owner(server := start_server()).add("alice")

    async def calls():
        async with official_client(alice, "legacy") as older, official_client(alice, "auto") as newer:
            before = [await client.call_tool("waypost_describe", {}) for client in (older, newer)]
            await asyncio.to_thread(server.restart)
            return before + [await client.call_tool("waypost_describe", {}) for client in (older, newer)]

    assert [result.structured_content["data"]["handle"] for result in asyncio.run(calls())] == ["alice"] * 4


def test_every_count_of_the_api_agrees_once_a_message_is_read(owner, alice, bob):
    def counts():
        own = [
            each.unread_count
            for agent in (bob.over("http"), bob.over("mcp"))
            for each in (agent.mail(), agent.describe())
        ]
        listed = owner.inspect("obligations", recipient_id=bob.actor_id, state="unread")
        return {*own, len(listed), owner.call("actor.get", actor_id=bob.actor_id).unread_count}

    sent = alice.send("bob")
    assert counts() == {1}
    bob.open(sent)
    assert counts() == {0}


def test_a_burst_larger_than_a_page_arrives_once_and_in_order_across_a_restart(start_server):
    alice, bob = map(Owner(server := start_server()).add, ("alice", "bob"))
    sent = [alice.send("bob").thread_id for _ in range(250)]
    listings = [getattr(bob.over(transport), name) for transport in ("http", "mcp") for name in ("mail", "feed")]
    pages = [[fetch(limit=50)] for fetch in listings]
    server.restart()
    for fetch, seen in zip(listings, pages, strict=True):
        while seen[-1].has_more:
            seen.append(fetch(limit=50, cursor=seen[-1].next_cursor))
        assert ([item.thread_id for page in seen for item in page.items], len(seen)) == (sent, 5)


@pytest.mark.parametrize("transport", ["mcp"])
def test_a_cursor_left_out_null_or_empty_gives_the_same_page(alice, bob):
    alice.send("bob", kind="task")
    bob.publish(0, {"a.md": "A"})
    for fetch in (bob.mail, bob.feed, bob.obligations, bob.memory):
        assert fetch() == fetch(cursor=None) == fetch(cursor="")
        assert fetch().items


def test_a_fresh_token_works_on_every_surface_even_pasted_with_a_space(owner):
    fresh = owner.add("fresh")
    with owner.server.agent(f"{fresh.token} \n") as client:
        assert client.describe().handle == fresh.over("mcp").describe().handle == fresh.over("http").describe().handle


def test_search_finds_two_chinese_characters(alice, bob):
    alice.send("bob", text="设备清单已更新")
    assert bob.subjects(query="设备") == ["Plan"]


@pytest.mark.parametrize("transport", ["model"])
@pytest.mark.parametrize("kind", ["text", "binary"])
def test_a_3_mb_attachment_gives_small_answers_and_downloads_whole(alice, bob, kind):
    content = b"A line of the log.\n" * 160_000 if kind == "text" else random.Random(1).randbytes(3_000_000)
    sent = alice.send("bob", attachment_ids=[alice.upload(content).blob_id])
    answers = [bob.mail(), opened := bob.open(sent)]
    answers.append(info := bob.call("blob.get", blob_id=opened.attachments[0].blob_id))
    assert max(len(encode(answer)) for answer in answers) < 10_000
    assert hashlib.sha256(bob.download(info.blob_id)).hexdigest() == info.sha256 == hashlib.sha256(content).hexdigest()


def test_the_owners_reply_ends_an_agents_wait(owner):
    assistant, person = owner.add("assistant", "assistant"), owner.in_person()
    question = assistant.send(kind="question")
    with parked(assistant.mail, thread_id=question.thread_id, after_message_id=question.message_id) as answer:
        person.reply(question, "Go ahead.")
        assert [(item["from"], item.preview) for item in answer().items] == [("owner", "Go ahead.")]


def test_a_file_as_people_save_it_arrives_byte_for_byte_under_its_name(alice, bob):
    name, text = "报告 (最终).pdf", "\ufeff第一行\r\nsecond\r\n"
    uploaded = alice.upload(text.encode(), filename=name).blob_id
    opened = bob.open(alice.send("bob", attachment_ids=[uploaded], attachments=[{"filename": name, "text": text}]))
    assert [(file.filename, bob.download(file.blob_id)) for file in opened.attachments] == [(name, text.encode())] * 2
