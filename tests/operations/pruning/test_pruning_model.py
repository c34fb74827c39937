"""All kinds of work, mixed by a seed, with prunings in between. Whatever the mix, the promises hold."""

import random
from contextlib import suppress

import pytest

from tests.operations.pruning.runs import fetch_all_that_the_feed_names, prune
from tests.support.cast import ALL_SCOPES, Owner, every
from tests.support.data import Place
from waypost.contract.errors import WaypostError

# What a random step may fairly be told.
REFUSALS = {"NOT_FOUND", "FORBIDDEN", "INVALID_ARGUMENT", "OBLIGATION_CLOSED", "CLAIMED", "TASK_BLOCKED", "RESERVED"}
CONTENTS = [b"small", b"other", b"large " * 12_000]


class World:
    def __init__(self, server, seed):
        self.chance, self.owner = random.Random(seed), Owner(server)
        self.agents = [self.owner.add(name, memory=True) for name in ("ann", "ben", "cat")]
        ids = [agent.collection_id for agent in self.agents]
        self.observer = self.owner.consumer_for(
            self.owner.add("observer"), ALL_SCOPES, view="space_log", memory_read_collection_ids=ids
        )
        self.sends, self.checkpoint, self.number = [], None, 0

    def pick(self, options):
        return self.chance.choice(options) if options else None

    def some_mail(self, agent, **fields):
        return self.pick(agent.mail(**{"box": "all"} | fields).items)

    def send(self, agent, **fields):
        self.number += 1
        others = [each.handle for each in self.agents if each is not agent]
        if "in_reply_to" not in fields:
            fields["recipient_ids"] = self.pick([others[:1], others[1:], others, ["team"]])
        fields |= self.pick(
            [{}, {}, {"kind": "question"}, {"kind": "task"}, {"kind": "task", "needs_acceptance": True}]
        )
        if self.chance.random() < 0.3:
            fields["attachment_ids"] = [agent.upload(self.pick(CONTENTS)).blob_id]
        fields |= {"request_id": f"key{self.number}", "subject": f"mark{self.number}x"}
        self.sends.append((agent, fields, agent.send(**fields)))

    def reply(self, agent):
        if mail := self.some_mail(agent):
            self.send(agent, in_reply_to=mail.message_id)

    def forward(self, agent):
        if mail := self.some_mail(agent):
            self.send(agent, forward_id=mail.message_id)

    def follow(self, agent):
        if task := self.pick([each for each in agent.mail(box="sent").items if each.kind == "task"]):
            agent.task("team", after=[task.message_id])

    def read(self, agent):
        for mail in agent.mail().items:
            if self.chance.random() < 0.9:
                agent.ack(mail, self.pick(["read", "read", "processed"]))

    def wake(self, agent):
        if mail := self.some_mail(agent, box="inbox"):
            agent.call("wake.start", message_ids=[mail.message_id], adapter="test")

    def work(self, agent):
        agent.claim()
        for owed in agent.obligations().items:
            if owed.recipient_id != agent.actor_id:
                continue
            if owed.expect == "result":
                agent.progress(owed, note="Half done.")
                agent.complete(owed, result=self.pick(["Done.", "Also done."]))
            else:
                agent.reply(owed)

    def revise(self, agent):
        asked = [each for each in agent.obligations(include_closed=True).items if each.asker_id == agent.actor_id]
        for waiting in (each for each in asked if each.status == "submitted"):
            agent.revise(waiting, "accept")
        if obligation := self.pick(asked):
            action = self.pick(["reopen", "cancel", "reassign"])
            agent.revise(obligation, action, **{"to": self.pick(self.agents).handle} if action == "reassign" else {})

    def move(self, agent):
        self.owner.call("backlog.move", actor_id=agent.actor_id, to_actor_id=self.pick(self.agents).actor_id)

    def note(self, agent):
        self.number += 1
        page, path = agent.memory(), f"{self.chance.randrange(3)}.md"
        if self.chance.random() < 0.3 and page.items:
            agent.publish(page.revision, delete_paths=[self.pick(page.items).path])
        else:
            agent.publish(page.revision, {path: self.pick(["small", f"text {self.number}"])})

    def upload(self, agent):
        agent.upload(self.pick(CONTENTS))

    def erase(self, agent):
        if mail := self.some_mail(agent):
            self.owner.call("erase", message_id=mail.message_id, reason="A secret")

    def sign_feed(self, agent):
        if item := self.pick(agent.feed(limit=100).items):
            agent.call("receipt.ack", items=[{"item_id": item.item_id, "stage": "received"}])

    def save_checkpoint(self):
        page = self.observer.feed(cursor="checkpoint")
        while page.has_more:
            page = self.observer.feed(cursor=page.next_cursor)
        self.observer.call("receipt.ack", items=[], checkpoint_cursor=page.next_cursor)
        self.checkpoint = page.next_cursor

    def act(self, steps):
        weights = {self.send: 5, self.reply: 3, self.read: 6, self.work: 5, self.revise: 3, self.note: 3}
        weights |= dict.fromkeys((self.forward, self.follow, self.wake, self.upload, self.sign_feed), 1)
        weights |= {self.move: 0.4, self.erase: 0.4}
        for action in self.chance.choices(list(weights), list(weights.values()), k=steps):
            try:
                action(self.pick(self.agents))
            except WaypostError as refusal:
                assert refusal.code in REFUSALS, refusal.message

    def what_must_stay(self):
        unread = [every(agent.mail) for agent in self.agents]
        owed = [every(agent.obligations) for agent in self.agents]
        pending = [self.observer.get(each) for lists in (*unread, *owed) for each in lists]
        referred_to = {each.in_reply_to for each in pending} & set(self.threads()[1])
        return {
            "unread": [[each.message_id for each in items] for items in unread],
            "owed": [[(each.obligation_id, each.status, vars(each).get("after")) for each in items] for items in owed],
            "counts": [(page.unread_count, page.owed_count) for page in (agent.mail() for agent in self.agents)],
            "messages": [(each.body, each.attachment_ids) for each in pending],
            "referred to": referred_to,
            "memory": [every(agent.memory, include_text=True, include_tombstones=True) for agent in self.agents],
            "past the checkpoint": self.checkpoint and every(self.observer.feed, cursor=self.checkpoint),
        }

    def threads(self):
        members = {row.thread_id: set(row.member_ids) for row in self.owner.inspect("threads")}
        return members, [row.message_id for row in self.owner.inspect("messages")]

    def prune_and_check(self, **fields):
        before, (members, message_ids), feed = self.what_must_stay(), self.threads(), every(self.observer.feed)
        done = prune(self.owner, **fields)
        assert self.what_must_stay() == before
        members_now, remaining = self.threads()
        assert len(message_ids) - len(remaining) == done.messages
        assert members_now.items() <= members.items()
        items = fetch_all_that_the_feed_names(self.observer)
        assert items == [item for item in feed if item in items]
        for message_id in remaining:
            self.owner.call("message.inspect", message_id=message_id)
        for kind in ("obligations", "receipts", "wakes", "feed", "submissions", "blobs"):
            self.owner.inspect(kind)
        for agent, fields, sent in self.sends:
            assert agent.send(**fields).message_id == sent.message_id
            if sent.message_id not in remaining:
                found = self.owner.inspect("messages", query=fields["subject"])
                assert {row.message_id for row in found} <= set(remaining)
        assert self.threads()[1] == remaining
        return done


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 8))])
def test_whatever_was_done_pruning_keeps_its_promises(start_server, seed):
    server = start_server()
    world, removed = World(server, seed), 0
    for round_number in range(4 if seed else 2):
        world.act(40)
        for agent in world.agents[:2]:
            with suppress(WaypostError):
                world.work(agent)
            world.read(agent)
        if round_number > 1:
            world.save_checkpoint()
            world.act(8)
        if round_number % 2:
            world.prune_and_check(files_only=True)
        removed += world.prune_and_check().messages
    assert removed > 0
    Place.of(server).succeeds("check")
