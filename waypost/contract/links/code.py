"""A link's code: the inviting server's key, where to find it, and the secret that it takes."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from waypost.contract.errors import invalid
from waypost.contract.invitations.code import LINK_PREFIX, PREFIX, as_word, fields_of, keeps_secrets

_KEY = re.compile(r"[0-9a-f]{64}")
_WORD = re.compile(r"[\w-]{1,96}", re.ASCII)
_ORIGIN = re.compile(r"https?://([a-z0-9._-]{1,253}|\[[0-9a-f:.]{2,45}\])(:[0-9]{1,5})?")
MAX_ADDRESSES = 32


@dataclass(frozen=True)
class LinkCode:
    secret: str = field(repr=False)
    key: str
    # In the order to try them.
    addresses: list[str]
    has_own_certificate: bool
    # The inviting side's Actor on its relay, if it has one.
    on_relay: str | None

    def text(self) -> str:
        return as_word(LINK_PREFIX, [self.secret, self.key, self.has_own_certificate, self.on_relay, *self.addresses])

    @staticmethod
    def parse(text: str) -> "LinkCode":
        # Mail and chat programs break long words.
        word = "".join(text.split())
        if word.startswith(PREFIX):
            raise invalid("That code invites an agent. Give it to `waypost join`.").because("link_code")
        match fields_of(LINK_PREFIX, word):
            case [str() as secret, str() as key, bool() as is_own, str() | None as on_relay, *addresses] if (
                _KEY.fullmatch(key)
                and all(_WORD.fullmatch(each) for each in (secret, on_relay) if each is not None)
                and len(addresses) <= MAX_ADDRESSES
                and all(isinstance(address, str) and is_server_address(address) for address in addresses)
            ):
                return LinkCode(secret, key, addresses, is_own, on_relay)
        raise invalid(
            f"That is not a whole link code. Copy all of it: it is one long word that begins {LINK_PREFIX}."
        ).because("link_code")


def is_server_address(address: str) -> bool:
    """A scheme, a host and a port, so that whoever wrote it can't choose the path that we call."""
    try:
        return bool(_ORIGIN.fullmatch(address.lower())) and urlsplit(address).port != 0 and keeps_secrets(address)
    except ValueError:
        return False
