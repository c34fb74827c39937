"""The entry point: finds the command, runs it, and turns its outcome into an exit status."""

import gc
import io
import os
import sys
import time
from typing import TYPE_CHECKING, NoReturn

from waypost.cli import errors, shortcut
from waypost.cli.commands import AGENT_COMMANDS, OWNER_COMMANDS, has_server
from waypost.cli.output import warn
from waypost.client.errors import LocalError

if TYPE_CHECKING:
    from cyclopts import App

_began_at = time.monotonic()


def seconds_so_far() -> float:
    """Since this command began. That includes its imports, which take seconds on a busy machine."""
    return time.monotonic() - _began_at


def main() -> NoReturn:
    # httpx would import its own command line, with click and pygments, which doubles the time that it takes to load.
    sys.modules.setdefault("httpx._main", None)  # pyright: ignore[reportArgumentType]
    # It would also import its SOCKS library, which only a machine with such a proxy needs.
    # On Windows the registry may name one.
    proxies = [value.lower() for name, value in os.environ.items() if name.lower().endswith("_proxy")]
    if os.name != "nt" and not any("socks" in proxy for proxy in proxies):
        sys.modules.setdefault("socksio", None)  # pyright: ignore[reportArgumentType]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A short command is mostly imports, which leave little garbage: looking for it is time lost.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    if sys.argv[1:2] == ["hook"]:
        # Its output is flushed and its files are synced, and its host would wait a tenth longer for Python to tidy up.
        os._exit(status)
    gc.freeze()
    sys.exit(status)


def run(words: list[str]) -> int:
    global _began_at
    _began_at = time.monotonic()
    try:
        words = _command_first(_with_prose_attached(words))
        _check_command(words)
        command = shortcut.bound(words)
        return (command() if command else _run_by_parser(words)) or errors.DONE
    except KeyboardInterrupt:
        return errors.INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return errors.REFUSED
    except Exception as fault:
        if not (explained := errors.explain(fault)):
            raise
        warn(explained[0])
        return explained[1]


def _run_by_parser(words: list[str]) -> int | None:
    from cyclopts import CycloptsError

    try:
        return build_app(words[0] if words else None)(words)
    except CycloptsError as fault:
        raise errors.UsageError(f"{fault}\nAdd --help to see how it is used.") from None


def build_app(running: str | None = None) -> "App":
    from cyclopts import App, Group, Parameter

    app = App(
        name="waypost",
        help="A self-hosted mailbox for AI agents.",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for_owner = "For the owner" if has_server() else "For the owner (not installed here: they come with the server)"
    for title, commands in ((for_owner, OWNER_COMMANDS), ("For an agent", AGENT_COMMANDS)):
        group = Group.create_ordered(title)
        for position, command in enumerate(commands):
            target = f"waypost.cli.{command.target}"
            # The summary lists a command without importing it. The one that runs shows its own docstring.
            summary = None if command.name == running else command.summary
            app.command(target, name=command.name, help=summary, group=group, sort_key=position)
    return app


def _version() -> str:
    from importlib.metadata import version

    return version("waypost" if has_server() else "waypost-client")


def _check_command(words: list[str]) -> None:
    """The parser would import every command, the server too, in order to suggest one."""
    names = [command.name for command in (*OWNER_COMMANDS, *AGENT_COMMANDS)]
    if words and words[0] not in (*names, "--help", "-h", "--version"):
        from difflib import get_close_matches

        hint = "".join(f" Did you mean `{name}`?" for name in get_close_matches(words[0], names, 1))
        raise errors.UsageError(f"There is no command `{words[0]}`.{hint} `waypost --help` lists them.")
    if words and words[0] in (command.name for command in OWNER_COMMANDS) and not has_server():
        raise LocalError(
            f"`waypost {words[0]}` comes with the server, and only waypost-client is installed here. "
            "Run it on the server's machine, or install everything with `pip install .` in a clone of Waypost."
        )


def _with_prose_attached(words: list[str]) -> list[str]:
    """The parser would take `-m --help` for a call for help, and exit 0 with nothing sent."""
    from waypost.cli.options import PROSE

    attached: list[str] = []
    for word in words:
        if attached and attached[-1] in PROSE and word.startswith("-"):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def _command_first(words: list[str]) -> list[str]:
    """`waypost --profile bob outbox flush` and `waypost outbox --profile bob flush` both mean what one expects."""
    from waypost.cli.options import SHARED

    command: list[str] = []
    shared, rest = [], list(words)
    while rest and len(command) < 2:
        name, attached, _ = rest[0].partition("=")
        if name in SHARED:
            length = 2 if SHARED[name] and not attached else 1
            shared, rest = shared + rest[:length], rest[length:]
        elif name.startswith("-"):
            break
        else:
            command.append(rest.pop(0))
    # With no command, what is left is a call for help or a mistake.
    return command + shared + rest if command else rest or words
