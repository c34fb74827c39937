"""What can go wrong on the caller's side. The server's refusals are `WaypostError`."""


class NotReached(Exception):
    """No answer came from Waypost. A write may or may not have happened: repeat it under `request_id`."""

    request_id: str | None = None


class LocalError(Exception):
    """Something on this machine can't be used: a profile, an address, a file. The message is one sentence."""
