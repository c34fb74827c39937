"""What an object store's error means. obstore gives most as one kind, with S3's own error code only in the text."""

import re

from obstore import exceptions

_KEYS = "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
_WRONG_REGION = ("AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegionName")
_EXPIRED = ("ExpiredToken", "TokenRefreshRequired")
_WRONG_KEY = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken")
# The 4xx answers that may be otherwise the next time.
_PASSING_CODES = ("RequestTimeout", "OperationAborted", "ConditionalRequestConflict")
_PASSING_STATUSES = ("408", "429")


def summary(fault: Exception) -> str:
    """Never the answer's XML, which may quote a session token."""
    line, code = re.split(r"[\n<]", str(fault), maxsplit=1)[0].rstrip(": "), _code_of(fault)
    return line if not code or code in line else f"{line} ({code})"


def wrong_setting(fault: Exception, url: str, action: str) -> str | None:
    """A sentence for the owner, or None for an outage. `action` is put, get, list or delete."""
    text, code = str(fault), _code_of(fault)
    status = _first(r"status code: (\d+)", text)
    if code in _WRONG_REGION or "redirect without LOCATION" in text:
        region = _first(r"<Region>([\w-]+)</Region>", text)
        return f"The bucket of {url} is in another region: set AWS_REGION to {region or 'the one that it is in'}."
    if code in _EXPIRED:
        return f"The key for {url} has expired: renew {_KEYS}."
    if code in _WRONG_KEY or isinstance(fault, exceptions.UnauthenticatedError):
        return f"The object store doesn't accept the key for {url}: check {_KEYS}."
    if code == "RequestTimeTooSkewed":
        return f"This machine's clock is too far from the object store's to use {url}: set it right."
    if code == "AccessDenied" or isinstance(fault, exceptions.PermissionDeniedError):
        return f"The key has no right to {action} files in {url}: let it put, get, list and delete there."
    if isinstance(fault, FileNotFoundError):
        return f"The object store has no bucket for {url}: create it first."
    if status.startswith("4") and status not in _PASSING_STATUSES and code not in _PASSING_CODES:
        return f"The object store refuses to {action} files in {url}: it answers {code or status}."
    return None


def _code_of(fault: Exception) -> str:
    """A deletion's error comes inside an answer that succeeded, and is worded otherwise."""
    return _first(r"(?:<Code>|\(code: )(\w+)", str(fault))


def _first(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""
