"""The shell line by which a host runs `waypost hook`.

It may be committed, or outlive the install that it names. So it does nothing where that program is missing, and gives
no status that a host takes for a refusal: 2 for most, and anything above 1 for Gemini CLI.
"""

import re
import shlex
import sys
from typing import NamedTuple

from waypost.contract.host_setup import HostName

# PowerShell also ends a quotation at each of these curly marks.
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")
_OPTIONS = r"""((?: --profile (?:'[^']*'|"'"|[^\s;&|>'"])+| --[a-z-]+)+)"""
_ENDING = r"(?: \|\| exit 1| \}'; exit \S+| \} \})?$"


def uses_powershell() -> bool:
    return sys.platform == "win32"


def hook_command(host: HostName, program: str, options: list[str], variables: dict[str, str], *, wakes: bool) -> str:
    """With `wakes`, the hook's own status is passed on, since status 2 is how it wakes Claude Code."""
    if uses_powershell():
        return _for_powershell(host, program, options, variables, wakes)
    settings = ["env", *(f"{name}={value}" for name, value in variables.items())] if variables else []
    run = shlex.join([*settings, program, "hook", host, *options])
    return f"test ! -x {shlex.quote(program)} || " + (f"exec {run}" if wakes else f"{run} || exit 1")


def _for_powershell(host: HostName, program: str, options: list[str], variables: dict[str, str], wakes: bool) -> str:
    settings = "".join(f"$env:{name} = {_quoted(value)}; " for name, value in variables.items())
    words = " ".join(word if re.fullmatch(r"[a-z-]+", word) else _quoted(word) for word in ("hook", host, *options))
    if_there = f"if (Test-Path -LiteralPath {_quoted(program)})"
    if host == "cursor":
        # Cursor puts the line at the end of a pipeline, which brings the event.
        return f"& {{ {if_there} {{ {settings}$input | & {_quoted(program)} {words} }} }}"
    # On a colleague's Linux or Mac, the script itself would be a syntax error, whose status is 2.
    script = f"{if_there} {{ {settings}& {_quoted(program)} {words} }}"
    return f"Invoke-Expression {_quoted(script)}; exit {'$LASTEXITCODE' if wakes else 0}"


def _quoted(text: str) -> str:
    return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", text) + "'"


class OurHook(NamedTuple):
    """A line that `connect` wrote, in this release or in 0.1.0."""

    options: list[str]

    @classmethod
    def parse(cls, host: HostName, command: object) -> "OurHook | None":
        """None for any other line, and for one that the user has built on."""
        found = re.search(rf"waypost\S* hook {host}{_OPTIONS}{_ENDING}", str(command))
        options = shlex.split(found[1]) if found else []
        return cls(options) if {"--here", "--profile"} & set(options) else None

    @property
    def profile(self) -> str | None:
        return named_profile(self.options)


def named_profile(words: list[str]) -> str | None:
    return words[words.index("--profile") + 1] if "--profile" in words[:-1] else None
