"""The real server, but it drafts a publication of over three items, two a step, and can be held between steps.

While a file in the folder GATES is named after a step, the first write to finish that step waits there.
"""

import asyncio
import os
from pathlib import Path

from waypost.cli.main import main
from waypost.core.memory import drafts, publishing
from waypost.store.store import Store

GATES = Path(os.environ["GATES"])


def gated(original):
    async def run(store, work, *arguments, **options):
        result = await original(store, work, *arguments, **options)
        step = getattr(work, "func", work).__name__.strip("_")
        if step == "mark_prepared" and not work.__self__.attempt.afterwards:
            return result
        gate, held = GATES / step, GATES / f"held at {step}"
        if gate.exists() and not held.exists():
            held.touch()
            while gate.exists():
                await asyncio.sleep(0.01)
        return result

    return run


drafts.STEP_ITEMS = 2
publishing._MOST_AT_ONCE = 3
Store.write, Store.read_at_length = gated(Store.write), gated(Store.read_at_length)
main()
