"""`waypost doctor`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from waypost.cli import errors
from waypost.cli.agent.wake_options import WakeCommandOption
from waypost.cli.main import seconds_so_far
from waypost.cli.options import JsonOption, ProfileOption
from waypost.cli.output import one_line, say, show_json
from waypost.client.diagnosis import Finding, diagnose
from waypost.client.hosts.updating import update_entries
from waypost.client.listener.adapters import WakeChoice
from waypost.client.profiles import load_profile
from waypost.contract.host_setup import HOST_TITLES


def doctor(
    *,
    wake: bool = False,
    wake_command: WakeCommandOption = None,
    profile: ProfileOption = None,
    json: JsonOption = False,
) -> int:
    """Try the address, TLS, token, scopes, MCP and a hook's time, and name each fix. It also updates older entries.

    Parameters
    ----------
    wake
        Also wake the agent, in the way that `waypost listen` last did.
    """
    choice = WakeChoice("command", wake_command) if wake_command else None
    findings = []
    for finding in chain(_updates(profile), _diagnosis(profile, wake or bool(choice), choice, seconds_so_far())):
        findings.append(finding)
        if not json:
            say(f"{finding.verdict:6}  {finding.check:8}  {one_line(finding.fact)}")
            if finding.fix:
                say(f"{'':18}{one_line(finding.fix)}")
    if json:
        show_json({"checks": [finding._asdict() for finding in findings]})
    failed = {finding.check for finding in findings if finding.verdict == "failed"}
    if failed == {"address"} and all(finding.check != "token" for finding in findings):
        return errors.TRY_AGAIN
    return errors.REFUSED if failed else errors.DONE


def _updates(profile: str | None) -> Iterator[Finding]:
    for update in update_entries(Path.cwd(), list(HOST_TITLES), profile):
        yield Finding("entries", "note" if update.fix else "ok", update.fact, update.fix)


def _diagnosis(
    profile: str | None, try_wake: bool, choice: WakeChoice | None, start_seconds: float
) -> Iterator[Finding]:
    """The agent is looked up only after the updates, which may be what gives the folder one."""
    yield from diagnose(load_profile(profile), try_wake=try_wake, choice=choice, start_seconds=start_seconds)
