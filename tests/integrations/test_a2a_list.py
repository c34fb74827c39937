"""A2A's ListTasks, which the database counts and sorts, against what GetTask says of each task."""

import random
import uuid

import pytest

from tests.integrations.test_a2a import mail_of, rpc, state
from tests.support.wire import decode

ENDINGS = {"done": "COMPLETED", "declined": "REJECTED", "failed": "FAILED", "cancel": "CANCELED"}


def ask(alice, bob, method, **params):
    return decode(rpc(alice, bob.actor_id, method, params).text).result


def make_tasks(alice, bob, chance):
    """Tasks in every phase, some sharing a thread or a context of the caller's. Gives each one's phase, by id."""
    tasks, phases = [], {}
    fates = ["wait", "read", "ask", "remark", "reopen", *ENDINGS] * 3
    for _ in fates:
        context = chance.choice(["", 'own "设备"', tasks[0].metadata.thread_id if tasks else ""])
        message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": "Go"}], "contextId": context}
        tasks.append(ask(alice, bob, "SendMessage", message=message, configuration={"returnImmediately": True}).task)
    for task, fate in chance.sample(list(zip(tasks, fates, strict=True)), len(tasks)):
        mail = mail_of(task)
        phases[task.id] = {
            "read": "WORKING",
            "remark": "WORKING",
            "ask": "INPUT_REQUIRED",
            "reopen": "REJECTED",
            **ENDINGS,
        }.get(fate, "SUBMITTED")
        if fate == "read":
            bob.open(mail)
        elif fate in ("ask", "remark"):
            bob.reply(mail, kind="question" if fate == "ask" else "info")
        elif fate == "cancel":
            alice.revise(mail, "cancel")
        elif fate != "wait":
            outcome = "declined" if fate == "reopen" else fate
            bob.complete(mail, outcome=outcome, note="So.", result={"filename": "a.txt", "text": "A"})
        if fate == "reopen":
            phases[alice.revise(mail, "reopen").new_obligation_id] = "SUBMITTED"
    return phases


@pytest.mark.both_engines
def test_every_filter_pages_through_just_the_matching_tasks_last_changed_first(owner, alice, bob):
    owner.call("card.publish", actor_id=bob.actor_id)
    owner.add("carol").send("bob", kind="task")
    alice.send("owner", kind="task")
    alice.send("bob", kind="question")
    phases = make_tasks(alice, bob, random.Random(1))
    tasks = [ask(alice, bob, "GetTask", id=task_id) for task_id in phases]
    assert {task.id: state(task) for task in tasks} == phases

    def time_of(task):
        # Protobuf leaves out a fraction of zero.
        return task.status.timestamp if "." in task.status.timestamp else task.status.timestamp.replace("Z", ".000Z")

    tasks.sort(key=lambda task: (time_of(task), task.id), reverse=True)
    middle = time_of(tasks[len(tasks) // 2])
    cases = [
        ({}, tasks),
        ({"statusTimestampAfter": middle}, [task for task in tasks if time_of(task) >= middle]),
        *(({"status": f"TASK_STATE_{p}"}, [task for task in tasks if state(task) == p]) for p in set(phases.values())),
        *(({"contextId": c}, [task for task in tasks if task.contextId == c]) for c in {t.contextId for t in tasks}),
    ]
    for filters, expected in cases:
        listed, token = [], ""
        while token or not listed:
            page = ask(alice, bob, "ListTasks", pageSize=4, pageToken=token, **filters)
            assert page.totalSize == len(expected)
            listed, token = listed + page.tasks, page.nextPageToken
        assert [(task.id, task.status) for task in listed] == [(task.id, task.status) for task in expected], filters


def test_a_task_that_waits_on_another_or_for_acceptance_is_not_shown_as_ended(owner, alice, bob):
    def phase(sent):
        return state(ask(alice, bob, "GetTask", id=sent.obligations[0].obligation_id))

    owner.call("card.publish", actor_id=bob.actor_id)
    first, checked = alice.send("bob", kind="task"), alice.send("bob", kind="task", needs_acceptance=True)
    second = alice.send("bob", kind="task", after=[first.message_id])
    assert phase(second) == "SUBMITTED"
    bob.complete(checked, result={"filename": "a.txt", "text": "A"})
    assert phase(checked) == "INPUT_REQUIRED"
    alice.revise(checked, "accept")
    assert phase(checked) == "COMPLETED"
