"""Whom a client trusts, and the certificate that it shows."""

import os
import ssl
from pathlib import Path
from typing import NamedTuple

from waypost.client.errors import LocalError


class Tls(NamedTuple):
    """Paths of PEM files. With none, the public authorities are trusted."""

    # Trusted in place of the public authorities.
    ca_cert: str | Path | None = None
    # The one certificate that the server must show, under whatever name it is reached.
    pinned_cert: str | Path | None = None
    client_cert: str | Path | None = None
    client_key: str | Path | None = None
    # A Waypost server's own authority. It vouches for no other server, so any address of that one will do.
    seat_authority: str | Path | None = None

    @property
    def is_seat(self) -> bool:
        return bool(self.seat_authority and self.client_cert)

    @staticmethod
    def from_environment() -> "Tls":
        """WAYPOST_CA_CERT, WAYPOST_PINNED_CERT, WAYPOST_CLIENT_CERT, WAYPOST_CLIENT_KEY and WAYPOST_SEAT_AUTHORITY."""
        return Tls(*(os.environ.get(f"WAYPOST_{setting.upper()}") or None for setting in Tls._fields))

    def absolute(self) -> "Tls":
        """For a profile, which is used from any folder."""
        return Tls(*(path and Path(path).absolute() for path in self))

    def context(self) -> ssl.SSLContext:
        try:
            if self.seat_authority:
                context = ssl.create_default_context(cafile=self.seat_authority)
                context.check_hostname = False
            elif self.pinned_cert:
                context = _pinned_to(self.pinned_cert)
            elif self.ca_cert:
                context = ssl.create_default_context(cafile=self.ca_cert)
            else:
                import httpx

                context = httpx.create_ssl_context()
            if self.client_cert:
                context.load_cert_chain(self.client_cert, self.client_key)
        except OSError as fault:
            files = ", ".join(str(path) for path in self if path) or "the trusted authorities"
            raise LocalError(f"Can't load TLS certificates from {files}: {fault.strerror}.") from fault
        return context


def _pinned_to(certificate: str | Path) -> ssl.SSLContext:
    from waypost.contract.invitations.code import first_certificate

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(certificate)
    # The file may be a whole chain, whose first certificate is the server's own.
    pinned = ssl.PEM_cert_to_DER_cert(first_certificate(Path(certificate).read_text("utf-8-sig")))

    def check(connection: ssl.SSLSocket | ssl.SSLObject) -> None:
        # OpenSSL alone would also accept whatever the pinned certificate has signed.
        if connection.getpeercert(binary_form=True) != pinned:
            raise ssl.SSLCertVerificationError("the server's certificate is not the pinned one")

    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            check(self)

    # The async client, and TLS inside a proxy's TLS, use this class in place of the socket.
    class PinnedObject(ssl.SSLObject):
        def do_handshake(self) -> None:
            super().do_handshake()
            check(self)

    context.sslsocket_class, context.sslobject_class = PinnedSocket, PinnedObject
    return context
