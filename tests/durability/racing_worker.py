"""One worker of test_race.py: it claims and finishes tasks until it is killed, and logs what it was told.

Fifty run at once and many are killed, so it imports only the standard library.
"""

import http.client
import json
import random
import sys
import time
import uuid

name, token, log_path, *addresses = sys.argv[1:]
chance = random.Random()
connections = [http.client.HTTPConnection(address, timeout=120) for address in addresses]


def log(event, **facts):
    with open(log_path, "a") as file:  # noqa: PTH123
        file.write(json.dumps({"event": event, "worker": name, "at": time.time(), **facts}) + "\n")


def call(path, **fields):
    """The answer's data, or its error's code. Whatever got no answer is tried again, on any server."""
    body = json.dumps(fields | {"request_id": uuid.uuid4().hex})
    while True:
        connection = chance.choice(connections)
        try:
            connection.request(
                "POST", path, body, {"authorization": f"Bearer {token}", "content-type": "application/json"}
            )
            answer = json.loads(connection.getresponse().read())
            if answer["ok"] or not answer["error"]["retryable"]:
                return (answer["data"], None) if answer["ok"] else (None, answer["error"]["code"])
        except (OSError, http.client.HTTPException):
            connection.close()
        time.sleep(0.2)


def work_on(task, lease_seconds):
    """A task's text says how its workers are to misbehave, until a note on it says that this has been tried."""
    owed, kind = task["obligation"], "plain" if task["obligation"].get("note") else task["body"]["text"]
    completing = f"/v0/obligations/{owed['obligation_id']}/complete"
    facts = {"task": task["message_id"]}
    inputs = [each["preview"] for each in task.get("inputs", [])]
    log("held", **facts, until=owed["lease_ends_at"], lease_seconds=lease_seconds, inputs=inputs)
    if kind == "abandon":
        return
    if kind == "release":
        log("releasing", **facts)
        _, code = call(completing, outcome="released", note="Another may do better.")
    else:
        if kind == "dawdle" and not owed.get("lapses"):
            time.sleep(lease_seconds + 0.1)
        result = f"{task['subject']} by {name}"
        _, code = call(completing, result=result)
        if code is None:
            log("finished", **facts, result=result)
    if code:
        log("refused", **facts, code=code)


def main():
    # One in ten waits and the others poll, since every task that becomes free wakes each that waits.
    lease_seconds, wait_seconds = 3, 0.3 if name.endswith("0") else 0
    while True:
        began = time.monotonic()
        claimed, code = call("/v0/tasks/claim", lease_seconds=lease_seconds, wait_seconds=wait_seconds)
        took, task = time.monotonic() - began, claimed and claimed["task"]
        if code:
            log("refused", code=code)
        elif task is None:
            time.sleep(1)
        elif task["obligation"].get("holder") == name:
            work_on(task, lease_seconds)
        # Short enough to lapse now and then, and long enough for work to end however loaded the machine is.
        lease_seconds = min(2 + round(5 * took), 30)


main()
