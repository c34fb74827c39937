"""Imports the modules that it is given, then forks a Python program for each request. See forking.py."""

import atexit
import gc
import json
import os
import runpy
import socket
import sys
import threading
import time
from importlib import import_module

LARGEST_REQUEST = 200_000


def next_child(channel):
    """Returns in each new child, with its request. The server itself ends when pytest closes the channel."""
    while True:
        request, streams, *_ = socket.recv_fds(channel, LARGEST_REQUEST, 3)
        if not request:
            os._exit(0)
        reading, writing = os.pipe()
        if not (middle := os.fork()):
            # The middle process ends at once, which leaves its child for pytest to adopt.
            middle = os.getpid()
            if child := os.fork():
                os.write(writing, str(child).encode())
                os._exit(0)
            # A program may ask who its parent is, so it starts only once it has been adopted.
            while os.getppid() == middle:
                time.sleep(0.0002)
            os.close(reading)
            os.close(writing)
            channel.close()
            return json.loads(request), streams
        os.close(writing)
        os.waitpid(middle, 0)
        channel.send(os.read(reading, 20))
        for descriptor in (reading, *streams):
            os.close(descriptor)


def take_on(request, streams):
    """What a program would have been given by exec."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        old = getattr(sys, name)
        buffering = 1 if number == 2 or (old.write_through and number) else -1
        new = open(number, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()


def run(words):
    """As `python WORDS` would."""
    match words:
        case ["-c", program, *arguments]:
            sys.argv = ["-c", *arguments]
            sys.path.insert(0, "")
            exec(program, {"__name__": "__main__"})
        case ["-m", module, *arguments]:
            sys.argv = [module, *arguments]
            sys.path.insert(0, "")
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_]:
            sys.argv = words
            sys.path.insert(0, os.path.dirname(script))  # noqa: PTH120
            runpy.run_path(script, run_name="__main__")


def leave(status):
    """Exit as usual, except that objects are not freed: that would copy every page of memory shared with the server."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    gc.disable()
    for name in sys.argv[2:]:
        import_module(name)
    gc.freeze()
    gc.enable()
    request, streams = next_child(socket.socket(fileno=int(sys.argv[1])))
    take_on(request, streams)
    try:
        run(request["words"])
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        leave(ending.code)
