"""What to run where, once a token has been made."""

import shlex
from dataclasses import dataclass, field

from waypost.contract.host_setup import TOKEN_PLACEHOLDER, TOKEN_VARIABLE, Setup, host_setups
from waypost.contract.owner.inspection import TokenRow
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class HostSetup:
    host: str
    title: str
    instruction: str
    text: str
    # The same through Waypost's command line, which also sets up hooks and waking.
    commands: str


@dataclass(frozen=True)
class Handover:
    setups: list[HostSetup] = field(default_factory=list)
    # For an agent that is set up already: the command that puts the new token in place of the old.
    swap_command: str = ""


def handover(say: Presenter, token: TokenRow, origin: str, *, is_replacement: bool) -> Handover:
    # Other Spaces and servers may have the same handle, and the agent's machine may hold their profiles.
    profile_name = f"{say.actors[token.actor_id].handle[:48]}-{token.consumer_id[-6:]}"
    setups = [_host_setup(say, setup, origin, profile_name) for setup in host_setups(origin)]
    return Handover(setups, f"waypost login {origin}" if is_replacement else "")


def _host_setup(say: Presenter, setup: Setup, origin: str, profile_name: str) -> HostSetup:
    place = say.t("setup.add_to", file=setup.file) if setup.file else say.t("setup.run")
    token = say.t(f"setup.{setup.token_from}", host=setup.title, variable=TOKEN_VARIABLE, placeholder=TOKEN_PLACEHOLDER)
    profile = f"--profile {shlex.quote(profile_name)}"
    commands = f"waypost login {origin} {profile}\nwaypost connect {setup.host} {profile} --install"
    return HostSetup(setup.host, setup.title, f"{place} {token}", setup.text, commands)
