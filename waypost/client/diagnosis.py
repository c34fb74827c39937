"""The checks of `waypost doctor`, from the address to the wake. Each fault comes with its fix."""

import asyncio
import shlex
import ssl
import time
from collections.abc import Iterator
from contextlib import aclosing
from typing import Literal, NamedTuple

import httpx

from waypost.client.agent import Client
from waypost.client.connection import timeouts
from waypost.client.errors import LocalError, NotReached, SignInWanted
from waypost.client.hosts.mcp_connection import Json, McpConnection
from waypost.client.listener import budget, collecting, hook_patience
from waypost.client.listener.adapters import Adapters, WakeChoice, last_choice
from waypost.client.listener.conversation import hook_will_wake
from waypost.client.listener.notice import Notice
from waypost.client.listener.service import is_listening
from waypost.client.listener.store import Store
from waypost.client.listener.waking import WakeFailed
from waypost.client.profiles import Profile
from waypost.contract.errors import Code, WaypostError
from waypost.contract.identity import Description

TIMEOUT_SECONDS = 5
# The server loads the MCP SDK on its first such call, which takes a busy machine several seconds.
_FIRST_MCP_CALL_SECONDS = 30
_CALLS_OF_A_WAKE = 4


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "note", "failed"]
    fact: str
    fix: str | None = None


def diagnose(profile: Profile, *, try_wake: bool, choice: WakeChoice | None, start_seconds: float) -> Iterator[Finding]:
    """`start_seconds` is how long this command took to start, as a hook would."""
    tried = [_address(profile._replace(url=url, fallback_urls=[])) for url in (profile.url, *profile.fallback_urls)]
    answer = next((answered for _, answered in tried if answered), None)
    for findings, answered in tried:
        if profile.tls.is_seat and not answered:
            findings = [_for_a_seat(finding, is_reached=bool(answer)) for finding in findings]
        yield from findings
    if isinstance(answer, WaypostError):
        fix = "Ask the owner to enable the agent, or for a code for `waypost join` or a token for `waypost login URL`."
        yield Finding("token", "failed", answer.message, fix)
    elif answer:
        yield Finding("token", "ok", f"It belongs to {answer.handle}.")
        yield _scopes(answer)
        yield _mcp(profile)
        if "message.read" in answer.scopes:
            yield _hook(profile, start_seconds)
        with Store(profile.state_dir()) as store:
            yield _waking(profile, store)
            if try_wake:
                yield _wake(profile, choice or last_choice(store), answer)


def _address(profile: Profile) -> tuple[list[Finding], Description | WaypostError | None]:
    """What Waypost said of the token there, if it was reached."""
    try:
        with profile.client(TIMEOUT_SECONDS) as client:
            answer = client.describe()
    except LocalError as fault:
        return [Finding("profile", "failed", str(fault), "Save the profile anew with `waypost login URL`.")], None
    except NotReached as fault:
        return [_not_reached(fault)], None
    except WaypostError as refusal:
        if refusal.code != Code.UNAUTHENTICATED:
            fix = "The owner should look at the server's settings and log."
            return [Finding("address", "failed", f"{profile.url} refused: {refusal.message}", fix)], None
        answer = refusal
    secure = httpx.URL(profile.url).scheme == "https"
    tls = "The certificate is trusted." if secure else "None: plain HTTP is safe only within this machine."
    found = [Finding("address", "ok", f"{profile.url} answers."), Finding("TLS", "ok" if secure else "note", tls)]
    return found, answer


def _for_a_seat(failure: Finding, *, is_reached: bool) -> Finding:
    """A seat is given all of its server's addresses, and some may be on networks that it is not on."""
    if is_reached:
        return Finding(failure.check, "note", f"{failure.fact} Another address answers.")
    if failure.check == "profile":
        return failure._replace(fix="Ask the owner for a new invitation, and run `waypost join`.")
    return failure._replace(
        fix="Check that the server runs with --seats, and that no firewall or proxy is in the way. "
        "If it has moved or has a new store, ask the owner for a new invitation."
    )


def _not_reached(fault: NotReached) -> Finding:
    if isinstance(fault, SignInWanted):
        return Finding("address", "failed", str(fault).removesuffix(fault.ADVICE).strip(), fault.ADVICE)
    cause: BaseException | None = fault
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        fix = "Use the name on the certificate, or give `waypost login` its authority (--ca-cert) or a --pinned-cert."
    elif cause:
        fix = "Check that the server speaks HTTPS there. If it wants a client certificate, log in with --client-cert."
    elif " through the proxy " in str(fault) or "_PROXY" in str(fault):
        fix = "Check that the proxy runs and can reach the server. To go round it, add the server's host to NO_PROXY."
        return Finding("address", "failed", str(fault), fix)
    elif isinstance(fault.__cause__, NotReached):
        fix = (
            "Save the right address, with any path that a proxy serves it under, with `waypost login URL`. "
            "If it is right, check that the server behind that proxy is running."
        )
        return Finding("address", "failed", str(fault), fix)
    else:
        fix = (
            "Start the server with `waypost serve`, or save the right address with `waypost login URL`. "
            "A server that wants a client certificate also hangs up on those without one."
        )
        return Finding("address", "failed", str(fault), fix)
    return Finding("TLS", "failed", str(fault), fix)


def _scopes(me: Description) -> Finding:
    scopes = ", ".join(me.scopes)
    if collecting.SCOPES.issubset(me.scopes):
        return Finding("scopes", "ok", scopes)
    fix = f"If it should, the owner runs `waypost agent set {shlex.quote(me.handle)} --preset assistant`."
    return Finding("scopes", "note", f"{scopes}: it can't open mail or be woken.", fix)


def _mcp(profile: Profile) -> Finding:
    async def list_tools() -> Json:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        async with aclosing(McpConnection(profile)) as connection:
            return await connection.request(request, timeouts(_FIRST_MCP_CALL_SECONDS, TIMEOUT_SECONDS))

    try:
        answer = asyncio.run(list_tools())
    except (NotReached, LocalError, WaypostError) as fault:
        answer = {"error": {"message": str(fault)}}
    if "result" in answer:
        return Finding("MCP", "ok", f"{len(answer['result']['tools'])} tools are listed.")
    fix = "If a proxy stands in front of Waypost, have it pass on /mcp with the Authorization header."
    return Finding("MCP", "failed", answer["error"]["message"], fix)


def _hook(profile: Profile, start_seconds: float) -> Finding:
    """Times as many calls as a wake takes, with a hook's own time limits. They only read."""

    def rehearse(client: Client) -> None:
        for _ in range(_CALLS_OF_A_WAKE):
            client.list_mail(box="unread", limit=1)

    fix = "Use a nearer address or a less busy machine, or keep `waypost listen` running, which waits longer."
    began_at, limit = time.monotonic(), hook_patience.ANSWER_SECONDS
    try:
        hook_patience.with_client(profile, rehearse)
    except (NotReached, WaypostError) as fault:
        return Finding("hook", "failed", f"A hook would stay silent. {fault}", fix)
    seconds = start_seconds + time.monotonic() - began_at
    if seconds > limit:
        return Finding("hook", "failed", f"A hook would need about {seconds:.1f} s, and gives up after {limit}.", fix)
    return Finding("hook", "ok", f"A hook would need about {seconds:.1f} s of its {limit}.")


def _waking(profile: Profile, store: Store) -> Finding:
    used = f"{store.wakes_in_last_hour()} of {budget.limit(store)} wakes were used in the last hour."
    if budget.is_spent(store):
        return Finding("listener", "note", f"{used} Wakes wait.", "Look for a loop, or raise --wakes-per-hour.")
    if is_listening(profile):
        return Finding("listener", "ok", f"It is running. {used}")
    if hook_will_wake(store):
        return Finding("listener", "ok", f"None is running, but Claude Code's hook wakes it while it is open. {used}")
    fix = "Keep `waypost listen --wake auto` running, if mail should wake the agent."
    return Finding("listener", "note", "None is running on this machine.", fix)


def _wake(profile: Profile, choice: WakeChoice | None, me: Description) -> Finding:
    """A trial belongs to no message, so it is neither recorded nor counted."""
    if not (adapter := choice and Adapters(profile, choice, lambda _: None).chosen()):
        fix = "Start `waypost listen --wake ADAPTER` once, or give --wake-command here."
        return Finding("wake", "failed", "No way to wake this agent has been chosen on this machine.", fix)
    try:
        adapter.run(Notice(me.unread_count, me.owed_count))
    except WakeFailed as failure:
        fix = failure.advice or "Mend that, or give `waypost listen` another way to wake the agent."
        return Finding("wake", "failed", str(failure), fix)
    return Finding("wake", "ok", f"The {adapter.name} adapter ran.")
