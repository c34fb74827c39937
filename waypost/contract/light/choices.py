"""Values that a command's options offer, or that a hook looks for."""

from typing import Literal

Kind = Literal["info", "question", "result", "todo_suggestion", "memory_notice", "processing_result", "task"]
Box = Literal["unread", "inbox", "sent", "all"]
Expect = Literal["nothing", "read", "reply", "choice", "result"]
Stage = Literal["received", "read", "processed", "audited"]
# The path of a reservation that covers every file.
WHOLE_PROJECT = "./"
