"""Values that JSON has no type for, in one form for both engines. Only custom tables have such columns."""

import base64
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import types
from sqlalchemy.dialects.postgresql import INTERVAL

# SQLite holds a span of time as the moment that long after this one.
_EPOCH = datetime(1970, 1, 1)


def to_portable(value: Any) -> Any:
    """As SQLAlchemy stores it in SQLite, whose columns say the least about their type."""
    match value:
        case datetime() if value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        case timedelta():
            return _EPOCH + value
        case UUID():
            return value.hex
        case bytes():
            return base64.b64encode(value).decode()
    return value


def reader_for(column_type: types.TypeEngine[Any]) -> Callable[[Any], Any] | None:
    """From what JSON gives back to what a column of this type takes. None where they are the same."""
    match column_type:
        case types.DateTime(timezone=True):
            return lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC)
        case types.DateTime():
            return datetime.fromisoformat
        case INTERVAL():
            return lambda text: datetime.fromisoformat(text) - _EPOCH
        case types.Date():
            return date.fromisoformat
        case types.Time():
            return time.fromisoformat
        case types.Uuid():
            return UUID
        case types.LargeBinary():
            return base64.b64decode
        case types.Numeric(asdecimal=True):
            return Decimal
    return None
