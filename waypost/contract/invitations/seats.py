"""A seat's certificate. One that has ended may still be renewed, so renewing is no operation."""

from waypost.contract.fields import Model

# POST, with the seat's token and its present certificate, gives a `Renewed`.
RENEW_PATH = "/v0/seat/renew"
CERTIFICATE_DAYS = 30
# `details.state` of the refusal that a renewal mends.
CERTIFICATE_ENDED = "certificate_ended"


class Renewed(Model):
    # In PEM, for the key that the seat has.
    certificate: str
    expires_at: str
    # Those of the seats listener, as they are now.
    addresses: list[str]
