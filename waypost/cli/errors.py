"""The one place where a fault becomes a sentence and an exit status."""

import sys

from waypost.client.errors import LocalError, NotReached
from waypost.contract.errors import WaypostError

DONE = 0
REFUSED = 1
WRONG_USAGE = 2
ANSWERED_NO = 3
NOTHING_CAME = 4
TRY_AGAIN = 75
INTERRUPTED = 130


class UsageError(Exception):
    """The arguments don't go together. The message says how to write them."""


def explain(fault: Exception) -> tuple[str, int] | None:
    """A fault's sentence and exit status, or None for a bug."""
    # Looked up, not imported: only the commands that can raise these pay for loading them.
    settings, sqlite = sys.modules.get("waypost.settings"), sys.modules.get("sqlite3")
    if isinstance(fault, WaypostError):
        return f"{fault.message} ({fault.code})", TRY_AGAIN if fault.retryable else REFUSED
    if isinstance(fault, NotReached):
        if "CERTIFICATE_VERIFY_FAILED" in str(fault):
            return f"{fault} To trust a private authority, use `login --ca-cert` or WAYPOST_CA_CERT.", TRY_AGAIN
        return str(fault), TRY_AGAIN
    if isinstance(fault, UsageError):
        return str(fault), WRONG_USAGE
    if isinstance(fault, LocalError) or (settings and isinstance(fault, settings.SetupError)):
        return str(fault), REFUSED
    if isinstance(fault, OSError):
        return f"{fault.filename}: {fault.strerror}." if fault.filename else f"{fault.strerror or fault}.", REFUSED
    if sqlite and isinstance(fault, sqlite.DatabaseError):
        return f"A SQLite file on this machine can't be used: {fault}.", REFUSED
    return None
