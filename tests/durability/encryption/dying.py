"""`waypost`, which sends itself SIGKILL before the DIE_AT-th step that changes what is stored."""

import itertools
import os
import signal

from waypost.cli.main import main
from waypost.store.encryption import record
from waypost.store.encryption.blobs import EncryptedBlobStore

steps = itertools.count(1)


def counted(owner, name):
    original = getattr(owner, name)

    def step(*arguments, **options):
        if next(steps) == int(os.environ["DIE_AT"]):
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **options)

    setattr(owner, name, step)


counted(os, "replace")
counted(record, "put")
counted(EncryptedBlobStore, "take_over")
main()
