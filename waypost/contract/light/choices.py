"""Values that a command's options offer, or that a command or hook looks for."""

from typing import Literal

Kind = Literal["info", "question", "result", "todo_suggestion", "memory_notice", "processing_result", "task"]
Box = Literal["unread", "inbox", "sent", "all"]
Expect = Literal["nothing", "read", "reply", "choice", "result"]
Stage = Literal["received", "read", "processed", "audited"]
# The path of a reservation that covers every file.
WHOLE_PROJECT = "./"
# The id of an Actor that stands for a linked server's handle begins with this. So a send can tell such an Actor without
# asking the database, and a reader can wherever only ids are shown.
OUTSIDE_PREFIX = "act_outside"
