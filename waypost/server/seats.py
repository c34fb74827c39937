"""The seats listener's TLS, and its connections."""

import asyncio
import secrets
import ssl
import tempfile

from waypost.api.joining.seats import CERTIFICATE
from waypost.server.connections import Connection
from waypost.service import Service

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME, for which `ssl` has no name.
_NO_CHECK_TIME = 0x200000


async def tls_context(service: Service) -> ssl.SSLContext:
    # `ssl` reads a key only from a file, so it is written there under a password that never is.
    password = secrets.token_hex().encode()
    authority, own = await service.seats.open(password)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w", dir=service.settings.data, prefix=".seats-key.") as file:
        file.write(own)
        file.flush()
        context.load_cert_chain(file.name, password=password)
    context.load_verify_locations(cadata=authority)
    # A machine that comes to join has no certificate yet.
    context.verify_mode = ssl.CERT_OPTIONAL
    # Each request checks the end date instead, so that a seat which is past it can still connect to renew.
    context.verify_flags |= _NO_CHECK_TIME  # pyright: ignore[reportAttributeAccessIssue]
    return context


class SeatConnection(Connection):
    def connection_made(self, transport: asyncio.Transport) -> None:
        from waypost import certificates

        if shown := transport.get_extra_info("ssl_object").getpeercert(binary_form=True):
            # uvicorn copies this into each request's `scope["state"]`.
            self.app_state = {CERTIFICATE: certificates.read_seat(shown)}
        super().connection_made(transport)
