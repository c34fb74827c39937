"""What a machine sends with a code's secret, and what it gets. It has no token yet, so these are no operations."""

from typing import Annotated

from pydantic import Field

from waypost.contract.fields import Model, Request
from waypost.contract.invitations.seats import Renewed

# POST takes a `Join`, with the code's secret as Bearer. GET gives the `Certificate`, to anyone.
JOIN_PATH = "/v0/join"


class Join(Request):
    # Random, and kept by the machine before it asks. The same one gets the same answer again.
    machine_secret: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", repr=False)]
    # PKCS #10 in PEM, for a P-256 key. With one, the machine becomes a seat: its token works only with that key.
    certificate_request: Annotated[str | None, Field(max_length=2048)] = None


class Joined(Model):
    token: str = Field(repr=False)
    token_id: str
    handle: str
    actor_id: str
    consumer_id: str
    # The token that ends at this one's first call.
    replaces_id: str | None
    seat: Renewed | None = None


class Certificate(Model):
    """The one that a code's fingerprint names."""

    pem: str
    # Whether it signs the server's certificate, or is that certificate itself.
    is_authority: bool
    # The last certificate of the server's chain, if it has one. Trusting that outlasts a renewal.
    authority_pem: str | None = None
