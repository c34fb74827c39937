"""Every way in ends here, so that the dashboard, the HTTP API and MCP can't disagree."""

from waypost.core.identity.callers import Admin, Caller, Principal
from waypost.core.identity.sign_ins import SIGN_INS_CHANGED, NewSignIn
from waypost.service.service import Service

__all__ = ["SIGN_INS_CHANGED", "Admin", "Caller", "NewSignIn", "Principal", "Service"]
