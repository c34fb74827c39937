"""On a server's PYTHONPATH, this sets its clock ahead."""

import os
import time

_ahead_ns, _true_ns = int(os.environ["CLOCK_AHEAD_SECONDS"]) * 10**9, time.time_ns
time.time_ns = lambda: _true_ns() + _ahead_ns
time.time = lambda: time.time_ns() / 1e9
