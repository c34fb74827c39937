"""All that the network's adapters and the dashboard may use: they import neither the rules nor the store."""

from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.core.identity.sign_ins import NewSignIn
from waypost.core.integrations.oauth.exchange import Secrets as OAuthSecrets
from waypost.core.seats.binding import Arrival
from waypost.service.oauth import OAuth
from waypost.service.service import Service
from waypost.service.sign_ins import page_after_sign_in

__all__ = [
    "Admin",
    "Arrival",
    "Caller",
    "NewSignIn",
    "OAuth",
    "OAuthSecrets",
    "Principal",
    "Service",
    "page_after_sign_in",
]
