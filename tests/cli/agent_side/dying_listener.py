"""`waypost`, killed by SIGKILL just after one step of the listener: python dying_listener.py STEP listen ..."""

import os
import signal
import sys

from waypost.cli.main import main
from waypost.client.agent import Client
from waypost.client.listener import service
from waypost.client.listener.adapters import Adapters
from waypost.client.listener.store import Store

STEPS = {
    "read_feed": Client,
    "save_page": Store,
    "ack": Client,
    "begin_wake": Store,
    "start_wake": Client,
    "command": Adapters,
    "end_wake": Store,
    "finish_wake": Client,
}

if __name__ == "__main__":
    name = sys.argv.pop(1)
    step = getattr(STEPS[name], name)

    def step_then_die(*arguments, **options):
        step(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    service.QUIET_SECONDS = 0
    setattr(STEPS[name], name, step_then_die)
    main()
