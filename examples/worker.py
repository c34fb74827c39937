"""A worker that counts the words of each task that it is given, and binds the count as the task's result.

    waypost agent add counter --preset teammate
    WAYPOST_PROFILE=counter python examples/worker.py

It keeps no state. It works from what it owes, so a task that a crash cuts short is there again at the next start.
"""

import time

from waypost.client import Client, Code, NotReached, WaypostError
from waypost.client.connection import every
from waypost.client.profiles import load_profile
from waypost.contract.obligations import Obligation


def do_task(client: Client, task: Obligation) -> None:
    # Opening signs `read`, so the asker sees that work has begun.
    words = client.open_message(task.message_id).body.text.split()
    try:
        if words:
            client.complete(task.obligation_id, result={"filename": "count.txt", "text": f"{len(words)} words\n"})
        else:
            client.complete(task.obligation_id, outcome="declined", note="There are no words to count.")
    except WaypostError as refusal:
        # The asker may have cancelled it meanwhile.
        if refusal.code != Code.OBLIGATION_CLOSED:
            raise


def work_then_wait(client: Client) -> None:
    # Noted before the work, so that mail which comes during it ends the wait at once.
    newest = client.list_mail(box="inbox", limit=1).items
    for owed in list(every(client.list_obligations, side="owed_by_me")):
        if owed.expect == "result":
            do_task(client, owed)
    client.list_mail(box="inbox", after_message_id=newest[0].message_id if newest else None, wait_seconds=50)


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
