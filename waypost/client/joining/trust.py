"""From a code's fingerprint to a certificate that this machine trusts."""

import ssl
from contextlib import closing
from pathlib import Path

import httpx

from waypost.client.addresses import Addresses
from waypost.client.connection import CONNECT_SECONDS, data_of
from waypost.client.errors import LocalError, NotReached
from waypost.client.files import replacing
from waypost.client.profiles import private_folder
from waypost.client.tls import Tls
from waypost.contract.errors import Code, WaypostError
from waypost.contract.invitations.code import InvitationCode, fingerprint_of, first_certificate
from waypost.contract.invitations.joining import JOIN_PATH, Certificate


class _Unchecked(Tls):
    """Only to fetch a certificate, which its fingerprint then vouches for. Nothing secret is sent."""

    def context(self) -> ssl.SSLContext:
        context = super().context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def trust_for(code: InvitationCode, usual: Tls) -> Tls:
    """`usual` is what this machine would use without a fingerprint."""
    if not code.fingerprint:
        return usual
    certificate = _fetch(code, _Unchecked(client_cert=usual.client_cert, client_key=usual.client_key))
    if not certificate.is_authority and _is_trusted(code, usual):
        # A pin would break at the certificate's next renewal.
        return usual
    if certificate.is_authority:
        return Tls(seat_authority=_saved(certificate.pem))
    pinned = usual._replace(ca_cert=None, pinned_cert=_saved(certificate.pem))
    # The fingerprint doesn't cover the authority, so that is taken only from a server which has proved its key.
    if authority := certificate.authority_pem and _fetch(code, pinned).authority_pem:
        by_authority = usual._replace(ca_cert=_saved(authority), pinned_cert=None)
        if _is_trusted(code, by_authority):
            return by_authority
    return pinned


def _saved(pem: str) -> Path:
    path = private_folder("certificates") / f"{fingerprint_of(pem)}.pem"
    with replacing(path) as file:
        # Only the first was checked.
        file.write(first_certificate(pem).encode())
    return path


def _fetch(code: InvitationCode, tls: Tls) -> Certificate:
    """On this machine's network, one of the addresses may lead to another server. The next is then tried."""
    strangers: list[str] = []

    def attempt(http: httpx.Client) -> Certificate:
        try:
            certificate = Certificate.model_validate(data_of(http.get(JOIN_PATH, timeout=CONNECT_SECONDS)))
            if fingerprint_of(certificate.pem) == code.fingerprint:
                return certificate
        except WaypostError as refusal:
            if refusal.code != Code.NOT_FOUND:
                raise
        except ValueError:
            pass
        strangers.append(str(http.base_url).rstrip("/"))
        raise NotReached("another fingerprint")

    with closing(Addresses(code.addresses, "none", tls, {})) as addresses:
        try:
            return addresses.exchange(attempt)
        except NotReached:
            if not strangers:
                raise
    raise LocalError(
        f"The server at {' and '.join(strangers)} doesn't have the fingerprint in this code, so it was not sent the "
        "code. It is another server, or its certificate has changed: ask the owner for a new invitation."
    )


def _is_trusted(code: InvitationCode, tls: Tls) -> bool:
    try:
        _fetch(code, tls)
    except NotReached as fault:
        if "CERTIFICATE_VERIFY_FAILED" not in str(fault) and "pinned" not in str(fault):
            raise
        return False
    return True
