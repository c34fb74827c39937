"""The real server, but pruning takes four rows a step, and it is killed after each step that deletes any."""

import os
import signal

from waypost.cli.main import main
from waypost.core.pruning import running
from waypost.store.store import Store

write = Store.write


async def write_and_die(store, work, *arguments, **options):
    def counted(tx):
        nonlocal changed
        run = tx.run

        def counting(statement, /, **values):
            nonlocal changed
            changed += (rows := run(statement, **values))
            return rows

        tx.run = counting
        return work(tx)

    changed, is_step = 0, getattr(getattr(work, "func", None), "__name__", "") == "_timed"
    result = await write(store, counted if is_step else work, *arguments, **options)
    if changed:
        os.kill(os.getpid(), signal.SIGKILL)
    return result


running._LARGEST_SIZE = 4
Store.write = write_and_die
main()
