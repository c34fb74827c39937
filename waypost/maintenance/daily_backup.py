"""The process that writes a server's daily backup, to the path that it is given.

Its settings come as a line on standard input, and it stops when that is closed, so it never outlives the server. If it
fails, it prints why, as JSON.
"""

import json
import os
import signal
import sys
import threading
from pathlib import Path

from waypost.contract.owner.overview import BackupFault
from waypost.core.backups import daily
from waypost.maintenance.backup import back_up
from waypost.settings import Settings, SetupError


class _Stop(BaseException):
    pass


def _stop_with_the_server() -> None:
    # Not through `sys.stdin`, whose lock a thread must not hold as the interpreter exits.
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _raise_stop(*_: object) -> None:
    # A second signal must not cut short the removal of the draft.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Stop


def _tell(fault: BackupFault) -> None:
    print(json.dumps(fault.model_dump()))


def main() -> int:
    path, settings = Path(sys.argv[1]), Settings(**json.loads(sys.stdin.buffer.readline()))
    signal.signal(signal.SIGTERM, _raise_stop)
    threading.Thread(target=_stop_with_the_server, daemon=True).start()
    os.nice(5)
    try:
        back_up(settings, path, is_daily=True)
    except _Stop:
        # The server tells a stop from a failure by this signal.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
    except SetupError as fault:
        _tell(BackupFault(reason=str(fault)))
    except OSError as fault:
        reason = f"Can't make a backup in {path.parent}: {str(fault.strerror or fault).rstrip('.')}."
        _tell(daily.fault_of(fault, path.parent, reason))
    except Exception as fault:
        # Not its text, which may quote mail.
        reason = f"It met a fault in Waypost ({type(fault).__name__}): `waypost backup FILE` shows more."
        _tell(BackupFault(reason=reason))
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
