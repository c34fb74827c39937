"""On a server's PYTHONPATH, this sets its clock ahead."""

import os
import time

_true_ns = time.time_ns
# Read at each call, because a forked server gets its environment after this has run.
time.time_ns = lambda: _true_ns() + int(os.environ.get("CLOCK_AHEAD_SECONDS", "0")) * 10**9
time.time = lambda: time.time_ns() / 1e9
