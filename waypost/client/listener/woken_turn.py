"""Whether a turn that Claude Code's hook began is still going on.

No hook waits during that turn, and none is run if it is interrupted or fails. So only Claude Code itself can say.
"""

import json
import shutil
import subprocess
from contextlib import suppress

from waypost.client.listener.conversation import woken_process
from waypost.client.listener.store import Store

_ANSWER_SECONDS = 30


def goes_on(store: Store) -> bool:
    """A turn that waits at a permission prompt goes on too. If Claude Code can't tell, the answer is no."""
    if not ((pid := woken_process(store)) and (claude := shutil.which("claude"))):
        return False
    with suppress(OSError, subprocess.SubprocessError, ValueError, TypeError, AttributeError):
        listed = subprocess.check_output(
            [claude, "agents", "--json"], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_ANSWER_SECONDS
        )
        return any(one.get("pid") == pid and one.get("status") in ("busy", "waiting") for one in json.loads(listed))
    return False
