"""The one catalogue of errors."""

from enum import StrEnum
from typing import Any, Self


class Code(StrEnum):
    http_status: int
    retryable: bool

    def __new__(cls, name: str, http_status: int = 500, retryable: bool = False) -> Self:
        code = str.__new__(cls, name)
        code._value_, code.http_status, code.retryable = name, http_status, retryable
        return code

    INVALID_ARGUMENT = "INVALID_ARGUMENT", 400
    INVALID_CURSOR = "INVALID_CURSOR", 400
    RESULT_REF_REQUIRED = "RESULT_REF_REQUIRED", 400
    UNAUTHENTICATED = "UNAUTHENTICATED", 401
    FORBIDDEN = "FORBIDDEN", 403
    NOT_FOUND = "NOT_FOUND", 404
    RESULT_REF_NOT_FOUND = "RESULT_REF_NOT_FOUND", 404
    IDEMPOTENCY_CONFLICT = "IDEMPOTENCY_CONFLICT", 409
    REVISION_CONFLICT = "REVISION_CONFLICT", 409
    CURSOR_SCOPE_CHANGED = "CURSOR_SCOPE_CHANGED", 409
    BLOB_NOT_SEALED = "BLOB_NOT_SEALED", 409
    UPLOAD_SEALED = "UPLOAD_SEALED", 409
    UPLOAD_CONTENT_CONFLICT = "UPLOAD_CONTENT_CONFLICT", 409
    OBLIGATION_CLOSED = "OBLIGATION_CLOSED", 409
    CLAIMED = "CLAIMED", 409
    TASK_BLOCKED = "TASK_BLOCKED", 409
    RESERVED = "RESERVED", 409
    SUBMISSION_PENDING = "SUBMISSION_PENDING", 409, True
    CURSOR_EXPIRED = "CURSOR_EXPIRED", 410
    UPLOAD_EXPIRED = "UPLOAD_EXPIRED", 410
    ANSWER_PRUNED = "ANSWER_PRUNED", 410
    RESOURCE_LIMIT = "RESOURCE_LIMIT", 413
    CHECKSUM_MISMATCH = "CHECKSUM_MISMATCH", 422
    INVALID_BLOB = "INVALID_BLOB", 422
    PRIVACY_BLOCKED = "PRIVACY_BLOCKED", 422
    RESULT_REF_EMPTY = "RESULT_REF_EMPTY", 422
    RATE_LIMITED = "RATE_LIMITED", 429, True
    INTERNAL_ERROR = "INTERNAL_ERROR", 500
    STORAGE_UNAVAILABLE = "STORAGE_UNAVAILABLE", 503, True


class WaypostError(Exception):
    """A refusal. Its message names the field or object, and says what to do next."""

    def __init__(self, code: Code, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details
        self.reason: str | None = None
        self.facts: dict[str, Any] = {}

    def because(self, reason: str, /, **facts: Any) -> Self:
        """Name its entry in `locales/refusals.toml`, for a refusal that a person can meet in the dashboard.

        The message is for programs and models: it is in English, and names fields. The reason stays off the wire.
        """
        self.reason, self.facts = reason, facts
        return self

    @property
    def retryable(self) -> bool:
        return self.code.retryable

    def to_wire(self) -> dict[str, Any]:
        return {"code": self.code.value, "message": self.message, "retryable": self.retryable, "details": self.details}

    @staticmethod
    def from_wire(error: dict[str, Any]) -> "WaypostError":
        return WaypostError(Code(error["code"]), error["message"], **error["details"])


def invalid(message: str) -> WaypostError:
    return WaypostError(Code.INVALID_ARGUMENT, message)


def forbidden(message: str) -> WaypostError:
    return WaypostError(Code.FORBIDDEN, message)


def not_found(noun: str, advice: str = "Check its id.") -> WaypostError:
    """The same answer for what doesn't exist and for what the caller may not know of."""
    return WaypostError(Code.NOT_FOUND, f"No such {noun} is visible to you. {advice}").because("not_found")


def too_large(what: str, limit: int, unit: str) -> WaypostError:
    refusal = WaypostError(
        Code.RESOURCE_LIMIT, f"{what} is over the limit of {limit:,} {unit}. Send less.", limit=limit
    )
    reason = "field.too_large" if unit.startswith("bytes") else "field.too_many"
    return refusal.because(reason, field=what.strip("`"), limit=limit)


def require_revision(expected: int, current: int, what: str) -> None:
    if expected != current:
        raise WaypostError(
            Code.REVISION_CONFLICT,
            f"{what} is at revision {current}, not {expected}. Read it again, then repeat your change on top of it.",
            current_revision=current,
        )


def role_too_low(needed: str) -> WaypostError:
    if needed == "admin":
        return forbidden("Only the server's admin may do this.").because("needs_admin")
    return forbidden("Only an owner of the Space may do this.").because("needs_owner")
