"""`waypost listen`."""

import signal
import time
from typing import Annotated

from cyclopts import Parameter, validators

from waypost.cli.agent.wake_options import WakeCommandOption, WakesPerHourOption
from waypost.cli.errors import UsageError
from waypost.cli.options import ProfileOption
from waypost.cli.output import say
from waypost.client.hosts.connecting import program
from waypost.client.listener import autostart
from waypost.client.listener.adapters import DEFAULT_TIMEOUT_SECONDS, AdapterName, WakeChoice
from waypost.client.listener.every_agent import EveryAgent
from waypost.client.listener.service import Listener
from waypost.client.profiles import load_profile


def listen(
    *,
    every_agent: Annotated[bool, Parameter(name="--all")] = False,
    install: bool = False,
    wake: AdapterName | None = None,
    wake_command: WakeCommandOption = None,
    wake_target: str = "",
    wake_timeout: Annotated[float, Parameter(validator=validators.Number(gt=0, lte=1e6))] = DEFAULT_TIMEOUT_SECONDS,
    wakes_per_hour: WakesPerHourOption = None,
    profile: ProfileOption = None,
) -> None:
    """Collect mail as it comes, sign `received` for it, wake the agent, and deliver the outbox. Runs until stopped.

    Parameters
    ----------
    every_agent
        Serve every agent on this machine, new ones too. Each is woken as it last was, or else through its host.
    install
        Have systemd or launchd keep `listen --all` running for you.
    wake
        How to wake the agent; auto is through its host. Without this or --wake-command, mail is only collected.
    wake_target
        For tmux, the pane, such as work:0.1. For opencode, its server's address; else http://127.0.0.1:4096.
    wake_timeout
        The seconds after which a wake that is still running is stopped, and counts as failed.
    """
    if wake_command is not None and wake not in (None, "command"):
        raise UsageError(f"Give either --wake {wake} or --wake-command, not both.")
    if (wake == "command" or wake_command is not None) and not (wake_command or "").strip():
        raise UsageError("Give the command to run as --wake-command.")
    if wake == "tmux" and not wake_target:
        raise UsageError("Name the agent's pane with --wake-target, such as work:0.1. `tmux list-panes -a` lists them.")
    if wake_target and wake not in ("tmux", "opencode"):
        raise UsageError("--wake-target goes with --wake tmux or --wake opencode.")
    name = "command" if wake_command else wake
    choice = WakeChoice(name, wake_command or wake_target, wake_timeout) if name else None
    if every_agent or install:
        if profile or wake == "tmux":
            raise UsageError("--all and --install serve every agent, so they take neither --profile nor one tmux pane.")
        options = [
            *(choice.options() if choice else []),
            *[f"--wakes-per-hour={wakes_per_hour}"] * bool(wakes_per_hour),
        ]
        if not choice and wake_timeout != DEFAULT_TIMEOUT_SECONDS:
            raise UsageError("--wake-timeout goes with --wake or --wake-command.")
        return _install(options) if install else _listen_for_all(options, chose_wake=bool(choice))
    listener = Listener(load_profile(profile), choice, _report)
    # Leave in order, so that a wake that is running is stopped too.
    signal.signal(signal.SIGTERM, lambda *_: listener.stop(SystemExit()))
    signal.signal(signal.SIGINT, lambda *_: listener.stop(KeyboardInterrupt()))
    return listener.run(wakes_per_hour)


def _listen_for_all(options: list[str], *, chose_wake: bool) -> None:
    listeners = EveryAgent(program(), options, say, chose_wake=chose_wake)
    signal.signal(signal.SIGTERM, lambda *_: listeners.stop())
    listeners.run()


def _install(options: list[str]) -> None:
    service = autostart.install([program(), "listen", "--all", *options])
    say(f"Wrote {service.file}, and started it.\n{service.advice}")


def _report(news: str) -> None:
    say(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {news}")
