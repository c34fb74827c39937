"""Where the server listens, and the rule that nothing crosses a network in the clear."""

import errno
import socket
import ssl
from urllib.parse import urlsplit

from waypost.contract.invitations.addresses import is_loopback
from waypost.settings import Settings, SetupError

BACKLOG = 2048


def check_exposure(settings: Settings, *, in_container: bool = False) -> None:
    public = urlsplit(settings.public_origin or "")
    if public.scheme == "http" and not is_loopback(public.hostname or ""):
        raise SetupError("WAYPOST_PUBLIC_ORIGIN must start with https://, unless it is a loopback address.")
    if settings.oauth and settings.is_under_a_path:
        raise SetupError(
            "OAuth needs its consent page and /.well-known at the root: give Waypost a host name of its own in "
            "WAYPOST_PUBLIC_ORIGIN, with no path, or turn WAYPOST_OAUTH off."
        )
    if is_loopback(settings.host) or settings.tls_cert or public.scheme == "https":
        return
    if not in_container:
        raise SetupError(
            f"Listening on {settings.listen} would send tokens over the network in the clear: set WAYPOST_TLS_CERT "
            "and WAYPOST_TLS_KEY, or put an HTTPS proxy in front and name it in WAYPOST_PUBLIC_ORIGIN. "
            "For agents on other machines, --seats in place of --listen needs neither."
        )
    if not public.scheme:
        raise SetupError(
            "In a container, set WAYPOST_PUBLIC_ORIGIN to the address that the port is published on, "
            f"such as http://127.0.0.1:{settings.port}."
        )


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        if settings.tls_key or settings.tls_client_ca:
            raise SetupError("WAYPOST_TLS_KEY and WAYPOST_TLS_CLIENT_CA need WAYPOST_TLS_CERT too.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # The empty password keeps OpenSSL from prompting for an encrypted key's.
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as fault:
        raise SetupError(
            "WAYPOST_TLS_CERT and WAYPOST_TLS_KEY must name a PEM certificate and its unencrypted key: "
            f"{fault.strerror}."
        ) from None
    if settings.tls_client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(settings.tls_client_ca)
        except OSError as fault:
            raise SetupError(f"WAYPOST_TLS_CLIENT_CA must name a PEM certificate: {fault.strerror}.") from None
    return context


def bind(address: str, flag: str, *, with_ipv4: bool = False) -> socket.socket:
    """`flag` is the option that chooses this address. `with_ipv4` has a listener on `::` take IPv4 too."""
    parts = urlsplit(f"//{address}")
    host = parts.hostname or ""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    both = with_ipv4 and host == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server((host, parts.port), family=family, backlog=BACKLOG, dualstack_ipv6=both)
    except OSError as fault:
        if fault.errno == errno.EADDRINUSE:
            raise SetupError(
                f"{address} is already in use: stop what listens there, or choose another port with {flag}."
            ) from None
        reason = str(fault.strerror).partition(" (while")[0]
        raise SetupError(f"Can't listen on {address}: {reason}.") from None


def as_bound(address: str, listener: socket.socket) -> str:
    """With the port that the system chose, if it was given as 0."""
    return f"{address.rpartition(':')[0]}:{listener.getsockname()[1]}"
