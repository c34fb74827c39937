"""What can go wrong on the caller's side. The server's refusals are `WaypostError`."""


class NotReached(Exception):
    """No answer came from Waypost. A write may or may not have happened: repeat it under `request_id`."""

    request_id: str | None = None


class SignInWanted(NotReached):
    """What answered in Waypost's place turned the caller away, as a proxy with a sign-in of its own does."""

    ADVICE = (
        "If a proxy there has a sign-in of its own, give its header to `waypost login URL --header 'Name: value'` "
        "or in WAYPOST_HEADERS, or have it let /v0 and /mcp through."
    )


class LocalError(Exception):
    """Something on this machine can't be used: a profile, an address, a file. The message is one sentence."""
