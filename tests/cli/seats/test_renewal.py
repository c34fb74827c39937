"""Certificates and addresses keep themselves up to date."""

import asyncio
import os
import socket
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509

from tests.cli.seats.conftest import https, join, profile_on, seats_url
from tests.support import forking
from tests.support.process import environment, first_answer, wait_until
from tests.support.timing import at_once, clock_ahead
from tests.support.wire import LIST_TOOLS

DAY = 24 * 3600


def certificate_of(profile):
    return x509.load_pem_x509_certificate(Path(profile.tls.client_cert).read_bytes())


def age(profile, seconds):
    os.utime(profile.tls.client_cert, (time.time() - seconds,) * 2)


@pytest.fixture
def on_far(far, monkeypatch):
    """For the typed clients in this process."""
    monkeypatch.setenv("WAYPOST_CONFIG_DIR", str(far.config))


def test_a_certificate_is_renewed_daily_and_never_outlasts_its_token(seat, far):
    first = certificate_of(seat.profile)
    far("whoami")
    assert certificate_of(seat.profile) == first
    age(seat.profile, DAY + 1)
    far("whoami")
    second = certificate_of(seat.profile)
    assert second != first and second.public_key() == first.public_key()

    end = datetime.now(UTC).replace(microsecond=0) + timedelta(days=2)
    brief = seat.admin.issue_token(
        seat.profile.actor_id, consumer_id=seat.profile.consumer_id, scopes=["message.send"], expires_at=end
    )
    far("join", seat.admin.hand_over_token(brief.token_id).code, "--profile", "brief")
    assert certificate_of(profile_on(far, "brief")).not_valid_after_utc == end


@pytest.mark.slow
def test_clients_that_slept_past_the_end_date_go_on_by_themselves(start_server, far, on_far):
    server = start_server(seats="127.0.0.1:0")
    profile = join(server, far).profile
    ended = Path(profile.tls.client_cert).read_bytes()
    with profile.client() as running:
        running.describe()
        server.restart(**clock_ahead(31 * DAY))
        refusal = https(profile, key_of=profile).get("/v0/describe").json()["error"]
        assert refusal["code"] == "UNAUTHENTICATED" and "end date" in refusal["message"]
        assert [me.handle for me in at_once(*[running.describe] * 4)] == ["far"] * 4
    assert https(profile, key_of=profile).get("/v0/describe").status_code == 200

    async def send():
        async with profile.async_client() as client:
            return await client.send(["owner"], subject="Hi", body="Back again")

    Path(profile.tls.client_cert).write_bytes(ended)
    assert asyncio.run(send()).message_id


@pytest.mark.slow
def test_processes_that_share_a_profile_renew_at_once(start_server, far):
    server = start_server(seats="127.0.0.1:0")
    seat = join(server, far)
    server.restart(**clock_ahead(400 * DAY))
    age(seat.profile, 400 * DAY)
    with seat.admin.as_actor() as owner:
        owner.send(["far"], subject="While you were away", body="Hello")
    env = environment(config_dir=far.config)

    def run(*words, stdin=""):
        command = [forking.WAYPOST, *words, "--profile", "far"]
        return lambda: forking.run(command, input=stdin, env=env, text=True, timeout=120)

    sends = [run("send", "owner", "-s", "Hi", "-m", f"Number {number}") for number in range(3)]
    bridge = [forking.WAYPOST, "mcp", "--profile", "far"]
    tools, doctor, *sent = at_once(lambda: first_answer(bridge, LIST_TOOLS, env=env), run("doctor"), *sends)
    assert [each.returncode for each in (doctor, *sent)] == [0] * 4, (doctor, sent)
    assert "waypost_send" in tools
    assert profile_on(far) == seat.profile and seat.profile.works()
    assert "1 unread" in run("hook", "claude-code", stdin='{"hook_event_name": "UserPromptSubmit"}')().stdout


@pytest.mark.slow
def test_the_outbox_and_the_listener_carry_on_after_the_end_date(start_server, far, tmp_path):
    server = start_server(seats="127.0.0.1:0")
    seat, woken = join(server, far), tmp_path / "woken"
    command = [forking.WAYPOST, "listen", "--wake-command", f"touch {woken}"]
    with forking.Popen(command, env=environment(config_dir=far.config)) as listener:
        try:
            server.stop()
            assert "queued" in far("send", "owner", "-s", "Offline", "-m", "Hi", status=None).err.lower()
            server.start(**clock_ahead(31 * DAY))
            with seat.admin.as_actor() as owner:
                wait_until(lambda: [item.subject for item in owner.list_mail().items] == ["Offline"])
                owner.send(["far"], subject="Wake up", body="Hello")
            wait_until(woken.exists)
        finally:
            listener.terminate()


def test_a_seat_that_needed_a_fallback_learns_the_servers_addresses(start_server, far, on_far):
    with socket.socket() as gone, socket.socket() as own:
        # Bound and not listening, so both refuse connections.
        gone.bind(("127.0.0.1", 0))
        own.bind(("127.0.0.1", 0))
        old, typed = (f"https://127.0.0.1:{each.getsockname()[1]}" for each in (gone, own))
        server = start_server(seats="127.0.0.1:0", seats_addresses=old.removeprefix("https://"))
        working = server.log.partition(f"{old}, ")[2].split()[0]
        profile = join(server, far).profile
        assert (profile.url, profile.fallback_urls) == (working, [old])
        assert "failed" not in far("doctor").out

        profile._replace(url=old, fallback_urls=[working, typed]).save()
        by_name = working.replace("127.0.0.1", "localhost")
        server.restart(seats_addresses=by_name.removeprefix("https://"))
        assert seats_url(server) == by_name
        age(profile, 61)
        assert "(a fallback)" in far("whoami").out
    assert (profile_on(far).url, profile_on(far).fallback_urls) == (working, [by_name, typed])
