"""A worker that counts the words of each task, whether it was sent to it or to its team.

    waypost agent add counter --preset teammate
    WAYPOST_PROFILE=counter python examples/worker.py

Start several, each as an agent of its own, and they share the team's tasks. It keeps no state: it works from what it
owes, so a task that a crash cuts short is there again at the next start, or goes to another when its lease ends.
"""

import time

from waypost.client import Client, Code, NotReached, WaypostError
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.contract.mail import OpenedMessage


def do_task(client: Client, task: OpenedMessage) -> None:
    # Work that may outlast the lease, which is 30 minutes, calls client.progress(task.message_id) now and then.
    words = task.body.text.split()
    try:
        if words:
            client.complete(task.message_id, result=f"{len(words)} words\n")
        else:
            client.complete(task.message_id, outcome="declined", note="There are no words to count.")
    except WaypostError as refusal:
        # Meanwhile the asker may have cancelled it, or another worker may have taken it over.
        if refusal.code not in (Code.OBLIGATION_CLOSED, Code.CLAIMED):
            raise


def work_then_wait(client: Client) -> None:
    for owed in list(every(client.list_obligations, side="owed_by_me")):
        if owed.expect == "result" and owed.status in ("open", "overdue"):
            # Opening signs `read`, so the asker sees that work has begun.
            do_task(client, client.open_message(owed.message_id))
    # Only a group's task ends this wait, so it is short: a task sent to this worker is found in the next round.
    if task := client.claim(wait_seconds=2).task:
        do_task(client, task)


def main() -> None:
    with load_profile().client() as client:
        while True:
            try:
                work_then_wait(client)
            except (NotReached, WaypostError) as fault:
                if isinstance(fault, WaypostError) and not fault.retryable:
                    raise
                print(f"{fault} Trying again.", flush=True)
                time.sleep(2)


if __name__ == "__main__":
    main()
