import asyncio
import functools
import re
import socket
import subprocess
import sys
import zipfile

import psutil
import pytest

from tests.support.timing import parked_waits
from waypost.client import AsyncClient, AsyncOwnerClient, Code, NotReached, WaypostError
from waypost.client.asynchronous import every
from waypost.client.profiles import load_profile
from waypost.server.build import CHECKOUT


def on_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))

    return run


def connections_to(url):
    port = int(url.rpartition(":")[2])
    return {
        each.laddr
        for each in psutil.Process().net_connections()
        if each.raddr and each.raddr.port == port and each.type == socket.SOCK_STREAM
    }


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


@on_a_loop
async def test_a_task_goes_from_asking_to_its_downloaded_result(cast, alice_cli, tmp_path):
    content = bytes(range(256)) * 4096
    async with load_profile("alice").async_client() as alice, AsyncClient(cast.url, cast.tokens["bob"]) as bob:
        waiting = asyncio.create_task(bob.list_mail(wait_seconds=30))
        sent = await alice.send(["bob"], subject="Count", body="one two", kind="task")
        [item] = (await waiting).items
        assert (await bob.open_message(item.message_id)).body.text == "one two"
        await bob.complete(item.obligation_id, result_ref=(await bob.upload(content)).blob_id)
        [done] = (await alice.list_obligations(message_id=sent.message_id)).items
        await alice.download(done.result.blob_id, tmp_path / "result")
    assert (tmp_path / "result").read_bytes() == content


@on_a_loop
async def test_a_cancelled_wait_closes_its_connection_and_loses_no_mail(cast, server, alice):
    alice.describe()
    before = connections_to(cast.url)
    async with AsyncClient(cast.url, cast.tokens["bob"]) as bob:
        waiting = asyncio.create_task(bob.list_mail(wait_seconds=50))
        await until(lambda: connections_to(cast.url) - before)
        await until(lambda: parked_waits(server, cast.admin.space_id))
        assert not waiting.done()
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        await until(lambda: not connections_to(cast.url) - before)
        sent = alice.send(["bob"], subject="Later", body="Still there?")
        [item] = (await bob.list_mail()).items
        assert (item.message_id, item.state) == (sent.message_id, "DELIVERY_PENDING")


@on_a_loop
async def test_many_waits_hold_up_no_other_call(cast, server):
    async with AsyncClient(cast.url, cast.tokens["alice"]) as alice:
        waits = [asyncio.create_task(alice.list_mail(wait_seconds=50)) for _ in range(100)]
        await until(lambda: parked_waits(server, cast.admin.space_id) == len(waits))
        await alice.describe()
        assert not any(wait.done() for wait in waits)
        for wait in waits:
            wait.cancel()
        await asyncio.wait(waits)


@on_a_loop
async def test_a_cancelled_download_leaves_the_earlier_file_alone(cast, alice, tmp_path):
    blob = alice.upload(bytes(4 << 20))
    (folder := tmp_path / "saved").mkdir()
    (folder / "file").write_text("earlier")
    async with AsyncClient(cast.url, cast.tokens["alice"]) as client:
        saving = asyncio.create_task(
            client.download(blob.blob_id, folder / "file", progress=lambda *_: saving.cancel())
        )
        with pytest.raises(asyncio.CancelledError):
            await saving
    assert [file.read_text() for file in folder.iterdir()] == ["earlier"]


@on_a_loop
async def test_refusals_lost_answers_and_fallbacks_are_as_for_the_blocking_client(cast, relay, alice, bob, tmp_path):
    blob = alice.upload(b"pay 100 to bob")
    async with AsyncClient(relay.url, cast.tokens["alice"]) as far:
        with pytest.raises(WaypostError) as refusal:
            await far.download("blob_absent", tmp_path / "order", sha256="0" * 64)
        assert refusal.value.code == Code.NOT_FOUND

        relay.rewrite_answer = lambda chunk: chunk.replace(b"pay 100", b"pay 900")
        with pytest.raises(WaypostError, match="SHA-256"):
            await far.download(blob.blob_id, tmp_path / "order")
        assert not (tmp_path / "order").exists()

        relay.lose_answers_to = b"POST /v0/messages"
        with pytest.raises(NotReached) as lost:
            await far.send(["bob"], subject="Plan", body="Ready?")
    relay.stop()
    async with AsyncClient(relay.url, cast.tokens["alice"], fallback_urls=[cast.url]) as far:
        sent = await far.send(["bob"], subject="Plan", body="Ready?", request_id=lost.value.request_id)
        assert far.route == "fallback"
    assert [item.message_id for item in bob.list_mail().items] == [sent.message_id]


@on_a_loop
async def test_the_owner_is_awaited_too_and_lists_are_paged(server, tmp_path):
    async with AsyncOwnerClient(server.url, server.secret) as owner:
        await owner.overview()
        assert owner.space_id == (await owner.all_spaces())[0].space_id
        owner.space_id = (await owner.create_space("Awaited")).space_id
        keeper = await owner.create_agent("keeper", memory=True)
        async with AsyncClient(server.url, keeper.token) as client:
            items = [{"path": f"{number}.md", "text": "x"} for number in range(101)]
            await client.publish_memory(keeper.collection_id, expected_revision=0, items=items)
            assert len([item async for item in every(client.read_memory, collection_id=keeper.collection_id)]) == 101
        await owner.export_memory(keeper.collection_id, tmp_path / "memory.zip")
    with zipfile.ZipFile(tmp_path / "memory.zip") as archive:
        assert archive.read("items/100.md") == b"x"


def test_wrong_arguments_name_the_method(alice):
    with pytest.raises(TypeError, match=r"open_message\(\) missing .* 'message_id'"):
        alice.open_message()


TYPED_PROGRAM = """
# pyright: reportUnnecessaryTypeIgnoreComment=error
from typing import assert_type

from tests.support.timing import parked_waits
from waypost.client import AsyncClient, AsyncOwnerClient, Client, OwnerClient
from waypost.contract import blobs, mail, webhooks
from waypost.contract.owner import provisioning


async def use(client: Client, awaited: AsyncClient, owner: OwnerClient, awaited_owner: AsyncOwnerClient) -> None:
    assert_type(client.send(["bob"], body="Hello"), mail.Sent)
    assert_type(await awaited.send(["bob"], body="Hello"), mail.Sent)
    assert_type(client.upload(b""), blobs.SealedBlob)
    assert_type(await awaited.upload(b""), blobs.SealedBlob)
    assert_type(await awaited.list_subscriptions(), webhooks.SubscriptionPage)
    assert_type(owner.create_agent("bob"), provisioning.CreatedAgent)
    assert_type(await awaited_owner.create_agent("bob"), provisioning.CreatedAgent)
    client.get_message()  # pyright: ignore[reportCallIssue]
    await awaited.send(body="Hello", kind="gossip")  # pyright: ignore[reportArgumentType]
    awaited.describe()  # pyright: ignore[reportUnusedCoroutine]
"""


@pytest.mark.shipping
def test_pyright_knows_each_client_s_arguments_and_results(tmp_path):
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "pyright", tmp_path / "program.py"]
    checked = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@on_a_loop
async def test_the_manual_s_example_gives_up_or_gets_the_mail(cast, alice):
    page = (CHECKOUT / "docs/python-client.md").read_text("utf-8")
    exec(re.search("## Async.*?```python\n(.*?)```", page, re.DOTALL)[1], example := {})
    assert await example["next_mail"](cast.url, cast.tokens["bob"], 0.1) is None
    alice.send(["bob"], subject="Here", body="At last.")
    assert (await example["next_mail"](cast.url, cast.tokens["bob"], 30)).subject == "Here"
