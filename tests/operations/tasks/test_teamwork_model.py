"""Any history of tasks, choices, reservations and changes of staff ends as a small model says it should."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.cast import Owner
from tests.support.data import Place
from tests.support.process import wait_until
from tests.support.wire import refused

STAFF = ["alice", "bob", "carol", "dave"]
GROUPS = ["team", "crew"]
NAMES = st.sampled_from(STAFF)
PICKS = st.integers(0, 5)
PATHS = st.sets(st.sampled_from(["src/", "src/a.py", "src/b.py", "docs/"]), min_size=1, max_size=2)
LIVE = ("open", "unclaimed", "blocked", "stalled", "submitted")
ENDED = ("closed", "declined", "failed", "cancelled")


@dataclass(eq=False)
class Owed:
    """An obligation. `to` is its recipient, its holder, or its group while nobody holds it."""

    message_id: str
    obligation_id: str
    author: str
    asker: str
    to: str
    expect: str = "result"
    group: str | None = None
    needs: tuple = ()
    needs_acceptance: bool = False
    status: str = "blocked"
    is_read: bool = False
    lapses: int = 0
    answer: str | None = None
    successor: "Owed | None" = None

    def __contains__(self, field):
        return hasattr(self, field)

    def current(self):
        return self.successor.current() if self.successor else self

    def needed(self):
        return {each.current() for each in self.needs}

    def is_ready(self):
        return all(each.status == "closed" for each in self.needed())


def inside(path, other):
    return path == other or (other.endswith("/") and path.startswith(other))


class Team(RuleBasedStateMachine):
    def __init__(self, owner, met, with_lapses):
        super().__init__()
        self.owner, self.met, self.with_lapses = owner, met, with_lapses
        self.agents = {name: owner.add(name) for name in STAFF} | {"owner": owner.in_person()}
        self.members = {"team": set(STAFF), "crew": {"bob", "carol"}}
        owner.call("group.create", handle="crew", member_ids=["bob", "carol"])
        self.owed, self.claims = [], []
        # For each path, its holder and the task that it was taken for.
        self.reserved = {}

    def pick(self, pick, *statuses, where=lambda _: True):
        found = [each for each in self.owed if each.status in statuses and where(each)]
        return found[-1 - pick % len(found)] if found else None

    def may_claim(self, name, task):
        return name in self.members.get(task.group, ()) and name != task.asker

    def free_for(self, name):
        return [each for each in self.owed if each.status == "unclaimed" and self.may_claim(name, each)]

    def leave(self, task, status):
        task.status = status
        self.reserved = {path: held for path, held in self.reserved.items() if held[1] is not task}

    def set_free(self, task, status="unclaimed"):
        self.leave(task, status)
        task.to = task.group

    def follow(self, owed, status, message_id, obligation_id, /, **changes):
        """Another obligation takes its place."""
        fresh = {"status": "blocked", "is_read": False, "lapses": 0, "answer": None}
        owed.successor = replace(owed, message_id=message_id, obligation_id=obligation_id, **fresh | changes)
        self.owed.append(owed.successor)
        self.leave(owed, status)

    def settle(self):
        for each in self.owed:
            is_waiting = each.status in ("blocked", "unclaimed")
            if is_waiting or (each.status == "open" and not each.group and not each.is_read):
                each.status = "blocked" if not each.is_ready() else "unclaimed" if each.group else "open"

    def stored(self):
        return {row.obligation_id: row for row in self.owner.inspect("obligations", limit=100)}

    @initialize()
    def begin(self):
        self.send_task("alice", ["team"], [], needs_acceptance=True)
        self.send_task("alice", ["bob", "carol"], [], needs_acceptance=False)
        self.settle()
        self.send_task("alice", ["crew"], [0], needs_acceptance=False)
        self.claim_the_oldest("bob")

    @rule(
        asker=st.sampled_from(["alice", "bob"]),
        to=st.sampled_from([["team"], ["crew"], ["carol"], ["dave"], ["carol", "dave"]]),
        picks=st.lists(PICKS, max_size=2),
        needs_acceptance=st.booleans(),
    )
    def send_task(self, asker, to, picks, needs_acceptance):
        def of_message(task):
            return [each.current() for each in self.owed if each.message_id == task.message_id]

        def is_usable(task):
            return task.expect == "result" and all(
                each.asker == asker and each.status in (*LIVE, "closed") for each in of_message(task)
            )

        named = [task for pick in picks if (task := self.pick(pick, *LIVE, "closed", where=is_usable))]
        after = [task.message_id for task in named] or None
        sent = self.agents[asker].task(*to, after=after, needs_acceptance=needs_acceptance)
        terms = {"needs": tuple(each for task in named for each in of_message(task))}
        terms |= {"group": to[0] if to[0] in GROUPS else None, "needs_acceptance": needs_acceptance}
        for name, made in zip(to, sent.obligations, strict=True):
            self.owed.append(Owed(sent.message_id, made.obligation_id, asker, asker, name, **terms))

    @rule(name=NAMES)
    def claim_the_oldest(self, name):
        self.settle()
        key = f"claim-{len(self.claims)}"
        opened, free = self.agents[name].claim(request_id=key), self.free_for(name)
        assert (opened and opened.message_id) == (free[0].message_id if free else None)
        if free:
            self.claims.append((name, key, free[0]))
            self.start(name, free[0], opened)

    @rule(name=NAMES, pick=PICKS)
    def claim_by_name(self, name, pick):
        task = self.pick(pick, *LIVE, where=lambda each: self.may_claim(name, each) or each.to == name)
        if task is None or task.expect != "result":
            return
        is_free = task.status == "unclaimed" or (task.status == "open" and task.to == name)
        code = {"open": "CLAIMED", "submitted": "OBLIGATION_CLOSED"}.get(task.status, "TASK_BLOCKED")
        with nullcontext() if is_free else refused(code):
            self.start(name, task, self.agents[name].claim(message_id=task.message_id))

    def start(self, name, task, opened):
        task.status, task.to, task.is_read = "open", name, True
        inputs = [each.preview for each in vars(opened).get("inputs", []) if "sent_back" not in vars(each)]
        done = [each for each in task.needed() if each.status == "closed"]
        assert len(set(inputs)) == len(inputs)
        assert {each.answer for each in done if each.asker in (task.asker, task.author)} <= set(inputs)
        assert set(inputs) <= {each.answer for each in done}
        self.met["inputs"] += bool(inputs)

    @rule(pick=PICKS)
    def retry_a_claim(self, pick):
        if held := [claim for claim in self.claims if claim[2].to == claim[0]]:
            name, key, task = held[pick % len(held)]
            assert self.agents[name].claim(request_id=key).message_id == task.message_id

    @rule(pick=PICKS)
    def finish(self, pick):
        if task := self.pick(pick, "open", where=lambda each: each.expect == "result"):
            self.give_result(task.to, task)

    def give_result(self, name, task):
        task.to, task.answer = name, f"Result of {task.obligation_id}"
        self.agents[name].complete(task, result=task.answer)
        self.leave(task, "submitted" if task.needs_acceptance else "closed")

    @rule(pick=PICKS, outcome=st.sampled_from(["released", "declined", "failed"]))
    def give_up(self, pick, outcome):
        if task := self.pick(pick, "open", where=lambda each: each.group or outcome != "released"):
            self.agents[task.to].complete(task, outcome=outcome, note="I can't.")
            self.set_free(task) if outcome == "released" else self.leave(task, outcome)

    @rule(pick=PICKS, times=st.sampled_from([3, 1]), then=st.sampled_from(["nothing", "nothing", "late result"]))
    def lapse(self, pick, times, then):
        task = self.pick(pick, "open", where=lambda each: self.may_claim(each.to, each) and each.is_ready())
        if not (task and self.with_lapses):
            return
        # Each lapse takes a second, so a history has one spell of them.
        name, self.with_lapses = task.to, False
        for _ in range(min(times, 3 - task.lapses) or 1):
            self.agents[name].progress(task, lease_seconds=1)
            wait_until(lambda: self.agents[name].delivery(task).status != "open")
            task.lapses += 1
        self.set_free(task, "stalled" if task.lapses >= 3 else "unclaimed")
        if then == "late result":
            self.give_result(name, task)

    @rule(pick=PICKS)
    def accept(self, pick):
        if task := self.pick(pick, "submitted"):
            self.agents[task.asker].revise(task, "accept", None)
            task.status = "closed"

    @rule(pick=PICKS)
    def cancel(self, pick):
        if owed := self.pick(pick, *LIVE):
            self.agents[owed.asker].revise(owed, "cancel")
            self.leave(owed, "cancelled")

    @rule(pick=PICKS)
    def reopen(self, pick):
        owed = self.pick(pick, *ENDED, "submitted", "stalled")
        if owed is None:
            return
        revised = self.agents[owed.asker].revise(owed, "reopen")
        if owed.status == "stalled":
            self.set_free(owed)
            owed.lapses = 0
            return
        stays = owed.to in self.members.get(owed.group, ()) and owed.is_ready()
        place = {"status": "open"} if stays else {"to": owed.group or owed.to}
        self.follow(owed, "reopened", revised.new_message_id, revised.new_obligation_id, author=owed.asker, **place)

    @rule(pick=PICKS, to=st.sampled_from([*STAFF, *GROUPS]))
    def reassign(self, pick, to):
        owed = self.pick(pick, "open", "unclaimed", "blocked", "stalled")
        if owed is None:
            return
        asker = self.agents[owed.asker]
        has_it = any((each.message_id, each.to) == (owed.message_id, to) and each.status in LIVE for each in self.owed)
        if to == owed.group:
            asker.revise(owed, "reassign", to=to)
            self.set_free(owed)
            owed.lapses = 0
        elif has_it or to == owed.asker or (to in GROUPS and owed.expect != "result"):
            with refused("INVALID_ARGUMENT"):
                asker.revise(owed, "reassign", to=to)
        else:
            moved, group = asker.revise(owed, "reassign", to=to), to if to in GROUPS else None
            self.follow(owed, "moved", moved.new_message_id, moved.new_obligation_id, to=to, group=group)

    @rule(name=NAMES, group=st.sampled_from(GROUPS))
    def join_or_leave(self, name, group):
        self.owner.call("group.change", group_id=group, **{"remove" if name in self.members[group] else "add": [name]})
        self.members[group] ^= {name}

    @rule(names=st.permutations(STAFF))
    def ask_for_a_choice(self, names):
        asker, to = names[:2]
        body = {"text": "Ship?", "options": ["Yes", "No"]}
        sent = self.agents[asker].send(to, kind="question", expect="choice", body=body)
        self.owed.append(Owed(sent.message_id, sent.obligations[0].obligation_id, asker, asker, to, "choice"))

    @rule(pick=PICKS, text=st.sampled_from(["Yes", "No", "Hang on"]))
    def reply_to_a_choice(self, pick, text):
        choice = self.pick(pick, "open", *ENDED, "moved", where=lambda each: each.expect == "choice")
        if choice is None:
            return
        is_option = text != "Hang on"
        with refused("OBLIGATION_CLOSED") if is_option and choice.status != "open" else nullcontext():
            self.agents[choice.to].reply(choice, text, recipient_ids=[choice.asker])
            if is_option:
                choice.status, choice.answer = "closed", text
                self.met["chosen"] += 1

    @rule(name=NAMES, paths=PATHS, pick=PICKS)
    def reserve(self, name, paths, pick):
        task = self.pick(pick, "open", where=lambda each: (each.to, each.expect) == (name, "result"))
        others = [path for path, (holder, _) in self.reserved.items() if holder != name]
        is_taken = any(inside(path, other) or inside(other, path) for path in paths for other in others)
        self.met["RESERVED"] += is_taken
        with refused("RESERVED") if is_taken else nullcontext():
            self.agents[name].reserve(*sorted(paths), message_id=task and task.message_id)
            self.reserved |= dict.fromkeys(paths, (name, task))

    @rule(name=NAMES, paths=PATHS)
    def give_paths_back(self, name, paths):
        self.agents[name].reserve(*sorted(paths), release=True)
        for path, (holder, _) in list(self.reserved.items()):
            if holder == name and any(inside(path, named) for named in paths):
                del self.reserved[path]

    @rule(names=st.permutations(STAFF))
    def move_a_backlog(self, names):
        former, successor = names[:2]
        ids = {"actor_id": self.agents[former].actor_id, "to_actor_id": self.agents[successor].actor_id}
        backlog = [each for each in self.owed if each.to == former and each.status in ("open", "blocked")]
        if any(each.asker == successor for each in backlog):
            with refused("INVALID_ARGUMENT", "owe that to itself"):
                self.owner.call("backlog.move", **ids)
            return
        self.owner.call("backlog.move", **ids)
        for each in self.owed:
            if each.asker == former and each.status in LIVE:
                each.asker = "owner" if each.to == successor else successor
        stored = self.stored()
        for each in backlog:
            shared = [own for own in self.owed if (own.message_id, own.to) == (each.message_id, successor)]
            if shared and shared[0].status in (*LIVE, "closed"):
                each.successor = shared[0]
                self.leave(each, "moved")
                self.met["merged"] += 1
            else:
                copy = stored[stored[each.obligation_id].successor_id]
                self.follow(each, "moved", copy.message_id, copy.obligation_id, to=successor, group=None)

    @invariant()
    def the_server_holds_what_the_model_does(self):
        self.settle()
        self.met.update(each.status for each in self.owed)
        stored = {key: row for key, row in self.stored().items() if row.expect != "nothing"}
        assert {key: (row["from"], row.to, row.status) for key, row in stored.items()} == {
            each.obligation_id: (each.asker, each.to, each.status) for each in self.owed
        }
        for each in self.owed:
            if (each.expect, each.status) == ("choice", "closed"):
                assert stored[each.obligation_id].option == each.answer
        for name in STAFF:
            page, owes = self.agents[name].mail(limit=1), sum((e.to, e.status) == (name, "open") for e in self.owed)
            assert (page.owed_count, page.claimable_count) == (owes, len(self.free_for(name)))
        held = self.agents["alice"].call("reservation.list").items
        assert {each.path: each.holder for each in held} == {path: name for path, (name, _) in self.reserved.items()}


def explore(server, histories, steps, with_lapses):
    """Returns how often each status and each rarer event was met."""
    met = Counter()
    run_state_machine_as_test(
        lambda: Team(Owner(server), met, with_lapses),
        settings=settings(
            max_examples=histories,
            stateful_step_count=steps,
            deadline=None,
            derandomize=True,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    Place.of(server).succeeds("check")
    return +met


def test_a_team_behaves_as_its_model(start_server):
    explore(start_server(), histories=5, steps=30, with_lapses=False)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_team_behaves_as_its_model_through_long_histories_with_lapses(start_server):
    met = explore(start_server(), histories=14, steps=60, with_lapses=True)
    print(dict(met))
    # Any edit may change what Hypothesis draws, so the rarer events are only printed.
    assert set(met) >= {"open", "unclaimed", "blocked", "submitted", "closed", "cancelled", "reopened", "moved"}
