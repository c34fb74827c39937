"""The machines that an agent's live tokens are bound to."""

from waypost.contract.fields import Model, Request


class Seat(Model):
    token_id: str
    # The token's.
    label: str | None
    # The SHA-256 of its public key.
    key_digest: str
    joined_at: str
    # Both may be up to a minute behind. The address is the IP address at the other end of the connection.
    last_call_at: str | None
    last_address: str | None


class Seats(Model):
    items: list[Seat]


class RotateAuthority(Request):
    pass


class RotatedAuthority(Model):
    fingerprint: str
    # Those of the seats, in every Space. Each needs a new code, which rotating it gives.
    token_ids: list[str]
