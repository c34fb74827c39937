"""An invitation's code: where the server is, how to know it, and the secret that it takes."""

import base64
import hashlib
import json
import ssl
import zlib
from dataclasses import dataclass, field
from typing import Any

from waypost.contract.errors import invalid
from waypost.contract.invitations.addresses import is_local

PREFIX = "wpi_"
LINK_PREFIX = "wpl_"
_MOST_CHARACTERS = 8192
_CHECK_BYTES = 4


@dataclass(frozen=True)
class InvitationCode:
    # In the order to try them.
    addresses: list[str]
    secret: str = field(repr=False)
    # Of the certificate that vouches for the server at all of them. Without one, the machine's own authorities do.
    fingerprint: str | None = None

    def text(self) -> str:
        return as_word(PREFIX, [self.secret, self.fingerprint, *self.addresses])

    @staticmethod
    def parse(text: str) -> "InvitationCode":
        if len(text) <= _MOST_CHARACTERS:
            # Mail and chat programs break long words.
            word = "".join(text.split())
            if word.startswith("wp_"):
                raise invalid("That is a token, and no invitation's code. Save it with `waypost login URL`.")
            if word.startswith(LINK_PREFIX):
                raise invalid("That code links two servers. Give it to `waypost link join`.")
            match fields_of(PREFIX, word):
                case [str() as secret, str() | None as fingerprint, *addresses] if addresses and all(
                    isinstance(address, str) and keeps_secrets(address) for address in addresses
                ):
                    return InvitationCode(addresses, secret, fingerprint)
        raise invalid(f"That is not a whole invitation code. Copy all of it: it is one long word that begins {PREFIX}.")

    @property
    def is_local_only(self) -> bool:
        return all(map(is_local, self.addresses))


def first_certificate(pem: str) -> str:
    """Of a chain, the server's own. Raises ValueError if there is none."""
    return f"{pem[pem.index(ssl.PEM_HEADER) : pem.index(ssl.PEM_FOOTER)]}{ssl.PEM_FOOTER}\n"


def fingerprint_of(pem: str) -> str:
    """The SHA-256 of the first certificate, as `openssl x509 -fingerprint -sha256` has it, in lower case."""
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(first_certificate(pem))).hexdigest()


def _check_of(payload: bytes) -> bytes:
    """So that a slip in copying can't send the secret to another address."""
    return zlib.crc32(payload).to_bytes(_CHECK_BYTES)


def as_word(prefix: str, fields: list[Any]) -> str:
    """One word that needs no quoting in any shell."""
    payload = json.dumps(fields, separators=(",", ":")).encode()
    return prefix + base64.urlsafe_b64encode(payload + _check_of(payload)).decode().rstrip("=")


def fields_of(prefix: str, word: str) -> object:
    try:
        raw = base64.urlsafe_b64decode(word.removeprefix(prefix) + "==")
        payload, check = raw[:-_CHECK_BYTES], raw[-_CHECK_BYTES:]
        return json.loads(payload) if word.startswith(prefix) and check == _check_of(payload) else None
    except (ValueError, RecursionError):
        return None


def keeps_secrets(address: str) -> bool:
    try:
        return address.startswith("https://") or (address.startswith("http://") and is_local(address))
    except ValueError:
        return False
