"""A log that holds no token and no content.

Libraries put what they were given into their messages, and so do exceptions. Of those, only the place is kept.
"""

import logging
import traceback
from typing import Any

_CAREFUL_LOGGERS = ("waypost", "uvicorn")
# Apprise tells why a notification failed only in its log lines. They are read for that, and never written anywhere.
_UNWRITTEN_LOGGER = "apprise"


def keep_content_out_of_logs() -> None:
    logging.setLogRecordFactory(_DiscreetRecord)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("waypost").setLevel(logging.INFO)
    unwritten = logging.getLogger(_UNWRITTEN_LOGGER)
    unwritten.setLevel(logging.DEBUG)
    unwritten.propagate = False


class _DiscreetRecord(logging.LogRecord):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.name and self.name != _UNWRITTEN_LOGGER and not self.name.startswith(_CAREFUL_LOGGERS):
            self.msg, self.args = f"Reported by {self.funcName} at {self.pathname}:{self.lineno}", None
        if self.exc_info and self.exc_info[1]:
            self.exc_text, self.exc_info = _describe(self.exc_info[1]), None


def _describe(fault: BaseException) -> str:
    """A traceback with each exception's type.

    Only operating system errors keep their message, since others may quote mail.
    """
    cause = fault.__cause__ or (None if fault.__suppress_context__ else fault.__context__)
    causes = fault.exceptions if isinstance(fault, BaseExceptionGroup) else [cause] if cause else []
    reason = f": {fault.strerror}" if isinstance(fault, OSError) and fault.strerror else ""
    frames = "".join(traceback.format_tb(fault.__traceback__))
    return "\n".join([*map(_describe, causes), f"{frames}{type(fault).__name__}{reason}"])
