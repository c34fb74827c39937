"""What to run where, once a token has been made."""

from dataclasses import dataclass, field

from waypost.contract.host_setup import TOKEN_PLACEHOLDER, TOKEN_VARIABLE, Setup, host_setups
from waypost.contract.invitations.inviting import NewInvitation
from waypost.state.presenter import Presenter


@dataclass(frozen=True)
class HostSetup:
    host: str
    title: str
    instruction: str
    text: str
    # What to add to the line, for Waypost to do the same and set up hooks and waking too.
    ending: str


@dataclass(frozen=True)
class Handover:
    setups: list[HostSetup] = field(default_factory=list)
    # Whether the agent is set up already, and needs only the new token in place of the old.
    is_replacement: bool = False
    # What to know about the line. The line itself holds a secret, so it is never in state.
    terms: str = ""


def handover(say: Presenter, invitation: NewInvitation, origin: str, *, is_replacement: bool) -> Handover:
    terms = say.t("invitation.line.terms", time=say.moment(invitation.expires_at))
    if invitation.local_only:
        reach = say.t("invitation.line.local_only", address=invitation.addresses[0])
    else:
        reach = say.t("invitation.line.installs")
    return Handover([_host_setup(say, setup) for setup in host_setups(origin)], is_replacement, f"{terms} {reach}")


def _host_setup(say: Presenter, setup: Setup) -> HostSetup:
    place = say.t("setup.add_to", file=setup.file) if setup.file else say.t("setup.run")
    token = say.t(f"setup.{setup.token_from}", host=setup.title, variable=TOKEN_VARIABLE, placeholder=TOKEN_PLACEHOLDER)
    instruction = f"{say.t('invitation.line.with_token')} {place} {token}"
    return HostSetup(setup.host, setup.title, instruction, setup.text, f"--connect {setup.host}")
