"""Two servers on one PostgreSQL and one object store."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from tests.durability.load import Load, on, retried
from tests.support.cast import Owner, large
from tests.support.data import Place
from tests.support.people import Person
from tests.support.process import ServerProcess, wait_until
from tests.support.timing import parked_waits
from tests.support.wire import http, refused
from waypost.contract.errors import WaypostError


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool


@pytest.fixture(scope="module")
def pair(new_shared_store, tmp_path_factory, threads):
    """Started at the same moment on an empty database, so that both try to create the schema."""
    settings = new_shared_store() | {
        "admin_secret": "one-secret-for-both-servers-of-the-pair",
        "send_limit_per_hour": 0,
    }
    folders = [tmp_path_factory.mktemp("data") for _ in range(2)]
    for folder in folders:
        (folder / "admin-secret").write_text(settings["admin_secret"])
    with ExitStack() as servers:
        yield list(threads.map(lambda folder: servers.enter_context(ServerProcess(folder, **settings)), folders))


@pytest.fixture
def server(pair):
    return pair[0]


@pytest.fixture
def other(pair):
    return pair[1]


def park(threads, server, agent):
    waiting = threads.submit(on(server, agent).mail, wait_seconds=50)
    wait_until(lambda: parked_waits(server, agent.owner.space_id))
    assert on(server, agent).mail(wait_seconds=0.01).items == []
    return waiting


def test_servers_that_start_at_once_make_one_store(pair):
    assert Place.of(pair[0]).sql("SELECT count(*) FROM spaces WHERE display_name = 'Home'") == [(1,)]


def test_racing_retries_and_a_reader_lose_nothing_as_each_part_fails_in_turn(pair, postgres, object_store):
    with Load(*pair) as load:
        load.advance()
        pair[1].kill()
        load.advance()
        pair[1].start()
        load.advance()

        with postgres.away():
            for server in pair:
                with refused("STORAGE_UNAVAILABLE"):
                    on(server, load.bob).mail()
                assert http.get(f"{server.url}/ready").status_code == 503
        load.advance()

        with object_store.away():
            with refused("STORAGE_UNAVAILABLE"):
                load.alice.download(next(iter(load.files)))
            assert load.alice.send(subject="Mail without files goes on").message_id
        load.advance()
    load.assert_nothing_lost_or_doubled()
    Place.of(pair[0]).succeeds("check")
    assert not any("Traceback" in server.log for server in pair)


def test_a_send_on_one_server_ends_a_wait_on_the_other(other, threads, alice, bob):
    waiting = park(threads, other, bob)
    sent = alice.send("bob")
    assert [item.message_id for item in waiting.result(30).items] == [sent.message_id]


def test_mail_that_came_while_a_server_was_not_listening_ends_its_waits(other, threads, alice, bob):
    waiting, place = park(threads, other, bob), Place.of(other)
    other.process.send_signal(signal.SIGSTOP)
    try:
        place.sql(
            "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        retried(lambda: alice.send("bob", request_id="once"))
    finally:
        other.process.send_signal(signal.SIGCONT)
    assert len(waiting.result(30).items) == 1


def test_a_revocation_on_one_server_holds_on_the_other_at_once(other, threads, owner, alice):
    there = on(other, alice)
    there.send(request_id="before")
    waiting = park(threads, other, alice)
    owner.revoke(alice)
    for call in (there.send, there.mail, lambda: there.send(request_id="before"), lambda: waiting.result(30)):
        with refused("UNAUTHENTICATED"):
            call()


def test_a_deadline_gives_one_notice_though_both_servers_keep_it(other, alice, bob):
    asked = [on(other, alice).send("bob", due_in_seconds=1) for _ in range(10)] + [alice.send("bob", due_in_seconds=3)]
    wait_until(lambda: asked[-1].thread_id in [item.thread_id for item in alice.mail().items])
    assert sorted(item.thread_id for item in alice.mail().items) == sorted(sent.thread_id for sent in asked)


def test_writers_on_two_servers_from_one_revision_give_one_revision_and_one_conflict(pair, threads, alice):
    def publish(server, revision):
        try:
            return on(server, alice).publish(revision, {"plan.md": f"{revision} {server.url}"}).revision
        except WaypostError as error:
            return error.code

    for revision in range(5):
        assert set(threads.map(publish, pair, [revision] * 2)) == {revision + 1, "REVISION_CONFLICT"}


def test_a_space_that_stays_locked_is_a_refusal_and_holds_up_no_other_space(server, other, threads, alice):
    elsewhere = Owner(other).add("carol")
    alice.describe()
    with closing(Place.of(server).connect()) as holder, holder.transaction():
        holder.execute("SELECT FROM spaces WHERE space_id = %s FOR UPDATE", [alice.owner.space_id])
        held_up = threads.submit(alice.send, request_id="once")
        assert elsewhere.send().message_id
        assert alice.mail().items == []
        with refused("STORAGE_UNAVAILABLE"):
            held_up.result()
    assert alice.send(request_id="once").message_id


def test_a_frozen_database_is_a_refusal_and_does_not_keep_a_server_from_stopping(
    server, other, threads, alice, postgres
):
    alice.send()
    on(other, alice).send()
    backends = Place.of(server).sql(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'waypost'"
    )
    # The main process too, or a call that finds every connection taken by a job would get a new one.
    frozen = [postgres.process.pid, *(pid for (pid,) in backends)]
    try:
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        for call in [threads.submit(alice.describe), threads.submit(on(other, alice).send)]:
            with refused("STORAGE_UNAVAILABLE"):
                call.result()
        assert other.stop() == 0
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
    other.start()
    assert alice.send().message_id


def test_a_persons_new_role_and_her_removal_hold_at_once_on_the_other_server(threads, other, owner, alice):
    dana = Person(owner, "dana", "owner")
    dana.server = other
    private = {"message_id": alice.send("owner").message_id}
    assert dana.call("message.inspect", **private).subject == "Plan"
    owner.call("person.set_role", actor_id="dana", role="member")
    with refused("NOT_FOUND"):
        dana.call("message.inspect", **private)

    waiting = threads.submit(dana.call, "mail.list", wait_seconds=50)
    wait_until(lambda: parked_waits(other, owner.space_id))
    owner.call("person.remove", actor_id="dana")
    with refused("UNAUTHENTICATED"):
        waiting.result(30)


@pytest.mark.parametrize("content", [b"Contested", large(b"Contested")], ids=["small", "large"])
def test_erasing_bytes_on_one_server_never_takes_them_from_a_newer_file_on_the_other(
    threads, server, other, owner, alice, content
):
    elsewhere, erased = on(other, alice), set()

    def upload():
        with suppress(WaypostError):
            return elsewhere.upload(content).blob_id

    def attach():
        sent = elsewhere.send(attachments=[{"filename": "a.txt", "text": content.decode()}])
        return next(iter(elsewhere.get(sent).attachment_ids), None)

    for _ in range(10):
        doomed = alice.upload(content).blob_id
        racing = [threads.submit(each) for each in (upload, attach, upload)]
        erased.update(owner.call("erase", blob_id=doomed, reason="A race").blob_ids)
        for blob_id in {each.result() for each in racing} - erased - {None}:
            assert alice.download(blob_id) == content
    Place.of(server).succeeds("check")
