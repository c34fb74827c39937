import asyncio
import inspect
import pkgutil
import ssl
import zipfile
from importlib import import_module
from unittest.mock import AsyncMock

import pytest
import trustme

from tests.cli.commands.relay import Relay
from waypost.client import (
    AsyncClient,
    AsyncOwnerClient,
    Client,
    Code,
    LocalError,
    NotReached,
    OwnerClient,
    WaypostError,
)
from waypost.client.connection import every
from waypost.client.tls import Tls
from waypost.contract import operations
from waypost.contract.operations.operation import Operation

DECLARED = {
    name: operation
    for module in pkgutil.iter_modules(operations.__path__)
    for name, operation in vars(import_module(f"{operations.__name__}.{module.name}")).items()
    if isinstance(operation, Operation) and operation.routes and not operation.transfer
}


@pytest.mark.parametrize("name", DECLARED)
@pytest.mark.parametrize("awaited", [False, True])
def test_each_operation_has_a_method_that_passes_on_all_its_fields(name, awaited):
    operation = DECLARED[name]
    for_agent, for_owner = (AsyncClient, AsyncOwnerClient) if awaited else (Client, OwnerClient)
    client = (for_owner if operation.for_owner else for_agent)("http://127.0.0.1", "unused")
    client._call = AsyncMock(return_value="the result")
    method = getattr(client, name.lower())
    # A token has one Consumer, so an agent never needs to name it.
    fields = {
        field: object() for field in operation.request.model_fields if operation.for_owner or field != "consumer_id"
    }
    assert inspect.iscoroutinefunction(method) == awaited
    assert (asyncio.run(method(**fields)) if awaited else method(**fields)) == "the result"
    client._call.assert_awaited_once_with(operation, **fields)

    signature = inspect.signature(method)
    required = {field for field, about in operation.request.model_fields.items() if about.is_required()} - {"space_id"}
    assert {field for field, about in signature.parameters.items() if about.default is about.empty} == required
    assert operation.result.__name__ in str(signature.return_annotation)


def test_a_refusal_carries_its_code_and_details(alice):
    with pytest.raises(WaypostError) as refusal:
        alice.send(["bbo"], subject="Plan", body="Ready?")
    assert (refusal.value.code, refusal.value.details["suggestions"]) == (Code.NOT_FOUND, ["bob"])


def test_a_write_whose_answer_was_lost_can_be_repeated_under_its_request_id(cast, relay, bob):
    with Client(relay.url, cast.tokens["alice"]) as alice:
        relay.lose_answers_to = b"POST /v0/messages"
        with pytest.raises(NotReached) as lost:
            alice.send(["bob"], subject="Plan", body="Ready?")
        relay.lose_answers_to = None
        sent = alice.send(["bob"], subject="Plan", body="Ready?", request_id=lost.value.request_id)
    assert [item.message_id for item in bob.list_mail().items] == [sent.message_id]


def test_a_fallback_answers_while_the_direct_address_is_dead(cast, relay, monkeypatch):
    with Client(relay.url, cast.tokens["alice"], fallback_urls=[cast.url]) as alice:
        relay.stop()
        alice.describe()
        assert (alice.route, alice.url) == ("fallback", cast.url)
        relay.start()
        monkeypatch.setattr("waypost.client.addresses.FALLBACK_SECONDS", 0)
        alice.describe()
        assert (alice.route, alice.url) == ("direct", relay.url)


def test_an_answer_that_is_not_waypost_s_counts_as_not_reached(cast, relay):
    relay.rewrite_answer = lambda _: b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 6\r\n\r\n<html>"
    with Client(relay.url, cast.tokens["alice"]) as alice, pytest.raises(NotReached, match="HTTP 502"):
        alice.describe()


def test_loopback_never_goes_through_a_proxy(cast, relay, monkeypatch):
    relay.stop()
    monkeypatch.setenv("http_proxy", relay.url)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with Client(cast.url, cast.tokens["alice"]) as alice:
        assert alice.describe().handle == "alice"


def test_a_download_that_was_altered_on_its_way_replaces_nothing(cast, alice, relay, tmp_path):
    blob = alice.upload(b"pay 100 to bob")
    (folder := tmp_path / "saved").mkdir()
    (folder / "order").write_text("earlier")
    relay.rewrite_answer = lambda chunk: chunk.replace(b"pay 100", b"pay 900")
    with Client(relay.url, cast.tokens["alice"]) as far, pytest.raises(WaypostError, match="SHA-256"):
        far.download(blob.blob_id, folder / "order")
    assert [file.read_text() for file in folder.iterdir()] == ["earlier"]


def test_transfers_report_progress_and_the_owner_downloads_too(cast, alice, tmp_path):
    content, steps = bytes(range(256)) * 4096, []
    blob = alice.upload(content, progress=lambda *step: steps.append(step))
    assert len(steps) > 1
    assert steps[-1] == (len(content), len(content))
    cast.admin.download(blob.blob_id, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content


def test_a_file_past_the_limit_is_refused_before_it_is_read(alice, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(WaypostError, match="huge is over the limit"):
        alice.upload(tmp_path / "huge")


def test_memory_is_paged_and_exported(cast, tmp_path):
    keeper = cast.admin.create_agent("keeper", memory=True)
    with Client(cast.url, keeper.token) as client:
        items = [{"path": f"{number}.md", "text": "x"} for number in range(101)]
        client.publish_memory(keeper.collection_id, expected_revision=0, items=items)
        assert len(list(every(client.read_memory, collection_id=keeper.collection_id))) == 101
        for exporter in (client, cast.admin):
            exporter.export_memory(keeper.collection_id, tmp_path / "memory.zip", revision=1)
            with zipfile.ZipFile(tmp_path / "memory.zip") as archive:
                assert archive.read("items/100.md") == b"x"


@pytest.mark.parametrize("url", ["", "127.0.0.1:8787", "ftp://127.0.0.1", "http://me:secret@127.0.0.1", "http://[::"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(LocalError, match="not a server's address"):
        Client(url, "token")


@pytest.mark.parametrize("awaited", [False, True])
def test_certificates_decide_whom_a_client_trusts(cast, tmp_path, awaited):
    authority = trustme.CA()
    served, other, ours = (authority.issue_cert(name) for name in ("127.0.0.1", "127.0.0.1", "agent.example"))
    pems = {
        "ca": authority.cert_pem,
        "served": served.cert_chain_pems[0],
        "other": other.cert_chain_pems[0],
        "ours": ours.private_key_and_cert_chain_pem,
    }
    for name, pem in pems.items():
        pem.write_to_path(tmp_path / name)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    served.configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    relay = Relay(cast.url, context)

    async def describe(tls):
        async with AsyncClient(relay.url, cast.tokens["alice"], tls=tls) as alice:
            return await alice.describe()

    def reaches(**files):
        try:
            if awaited:
                return asyncio.run(describe(Tls(**files))).handle == "alice"
            with Client(relay.url, cast.tokens["alice"], tls=Tls(**files)) as alice:
                return alice.describe().handle == "alice"
        except NotReached:
            return False

    try:
        assert reaches(ca_cert="ca", client_cert="ours")
        assert reaches(pinned_cert="served", client_cert="ours")
        assert not reaches(ca_cert="ca")
        assert not reaches(client_cert="ours")
        assert not reaches(pinned_cert="other", client_cert="ours")
        assert not reaches(pinned_cert="ca", client_cert="ours")
        with pytest.raises(LocalError, match="absent"):
            reaches(ca_cert="absent")
    finally:
        relay.stop()
