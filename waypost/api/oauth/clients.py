"""Where a client may have the owner's browser sent."""

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from waypost.contract.invitations.addresses import is_loopback

# Schemes that a browser handles itself, where a redirect could run script, read a file or leak the code. Any other
# scheme belongs to an installed app.
_BROWSER_SCHEMES = {
    *("http", "ws", "wss", "ftp", "file", "filesystem", "blob", "data", "about"),
    *("javascript", "vbscript", "view-source", "intent"),
}


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> None:
        """The owner picks the rights, whatever the client asks for."""

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A native app takes whichever loopback port is free (RFC 8252 §7.3)."""
        registered = map(_without_port, self.redirect_uris or [])
        if redirect_uri and _is_on_loopback(redirect_uri) and _without_port(redirect_uri) in registered:
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


def require_safe_redirects(client: OAuthClientInformationFull) -> None:
    for uri in client.redirect_uris or [None]:
        is_safe = uri and (uri.scheme not in _BROWSER_SCHEMES or _is_on_loopback(uri))
        if not uri or not is_safe or uri.fragment is not None or uri.username or uri.password:
            raise RegistrationError(
                "invalid_redirect_uri",
                "A redirect URI must be HTTPS, loopback HTTP or an app's own scheme, with no user or fragment.",
            )


def _is_on_loopback(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and is_loopback((uri.host or "").strip("[]"))


def _without_port(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.scheme, uri.username, uri.password, uri.host, uri.path or "/", uri.query, uri.fragment
