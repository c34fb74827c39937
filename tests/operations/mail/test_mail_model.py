"""Any history of sends, signatures, endings and token swaps leaves what a small model says it should."""

from dataclasses import dataclass, field

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.cast import Owner, every
from tests.support.wire import refused
from waypost.contract.owner.provisioning import PRESET_SCOPES

CAST = {"alice": "http", "bob": "mcp", "carol": "http"}
NAMES = st.sampled_from(list(CAST))
PICKS = st.integers(0, 3)
STAGES = ["received", "read", "processed", "audited"]
STATES = ["DELIVERY_PENDING", "DELIVERED_CONFIRMED", "READ", "CONSUMED", "AUDITED"]
READ = STATES.index("READ")


@dataclass
class Delivery:
    message_id: str
    sender: str
    recipient: str
    expect: str
    status: str = field(init=False)
    progress: int = 0

    def __post_init__(self):
        self.status = "closed" if self.expect == "nothing" else "open"

    def sign(self, stage):
        self.progress = max(self.progress, STAGES.index(stage) + 1)
        if self.expect == "read" and self.status == "open" and self.progress >= READ:
            self.status = "closed"


class Mailbox(RuleBasedStateMachine):
    def __init__(self, owner):
        super().__init__()
        self.owner = owner
        self.agents = {name: owner.add(name).over(transport) for name, transport in CAST.items()}
        self.deliveries, self.sends = [], []
        self.followed, self.cursors = {name: [] for name in self.agents}, {}

    def recent(self, pick):
        return self.deliveries[-1 - pick % len(self.deliveries)]

    def party(self, name, delivery):
        """An agent, and the obligation as it sees it."""
        seen = self.agents[name].obligations(message_id=delivery.message_id).items
        return self.agents[name], next(each for each in seen if each.to == delivery.recipient)

    @initialize()
    def begin(self):
        self.send("alice", {"bob"}, "result")

    @rule(sender=NAMES, to=st.sets(NAMES, min_size=1), expect=st.sampled_from(["nothing", "read", "reply", "result"]))
    def send(self, sender, to, expect):
        fields = {"recipient_ids": sorted(to), "expect": expect, "request_id": f"k{len(self.sends)}"}
        sent = self.agents[sender].send(**fields)
        self.sends.append((sender, fields, sent))
        self.deliveries += [Delivery(sent.message_id, sender, recipient, expect) for recipient in sorted(to)]

    @rule(pick=PICKS, transport=st.sampled_from(["http", "mcp"]))
    def retry(self, pick, transport):
        sender, fields, sent = self.sends[pick % len(self.sends)]
        assert self.agents[sender].over(transport).send(**fields) == sent

    @rule(pick=PICKS, stage=st.sampled_from(STAGES))
    def sign(self, pick, stage):
        delivery = self.recent(pick)
        recipient = self.agents[delivery.recipient]
        if stage == "audited" and delivery.progress < STATES.index("CONSUMED"):
            with refused("INVALID_ARGUMENT"):
                recipient.ack(delivery, stage)
        else:
            recipient.ack(delivery, stage)
            delivery.sign(stage)

    @rule(pick=PICKS)
    def open(self, pick):
        delivery = self.recent(pick)
        self.agents[delivery.recipient].open(delivery)
        delivery.sign("read")

    @rule(pick=PICKS, kind=st.sampled_from(["info", "question"]), ack=st.sampled_from([None, "read", "processed"]))
    def reply(self, pick, kind, ack):
        delivery = self.recent(pick)
        sent = self.agents[delivery.recipient].reply(delivery, recipient_ids=[delivery.sender], kind=kind, ack=ack)
        if (delivery.expect, delivery.status, kind) == ("reply", "open", "info"):
            delivery.status = "closed"
        delivery.sign(ack or "read")
        expect = "reply" if kind == "question" else "nothing"
        self.deliveries.append(Delivery(sent.message_id, delivery.recipient, delivery.sender, expect))

    @rule(pick=PICKS, outcome=st.sampled_from(["done", "declined", "failed"]))
    def complete(self, pick, outcome):
        delivery = self.recent(pick)
        recipient, obligation = self.party(delivery.recipient, delivery)
        fields = {"outcome": outcome, "note": "Note", "result": {"filename": "r", "text": "R"}}
        if delivery.status != "open":
            with refused("OBLIGATION_CLOSED"):
                recipient.complete(obligation, **fields)
            return
        ended = recipient.complete(obligation, **fields)
        delivery.status = "closed" if outcome == "done" else outcome
        delivery.sign("processed" if outcome == "done" else "read")
        self.deliveries.append(Delivery(ended.closed_by_message_id, delivery.recipient, delivery.sender, "nothing"))

    @rule(pick=PICKS)
    def cancel_or_reopen(self, pick):
        delivery = self.recent(pick)
        asker, obligation = self.party(delivery.sender, delivery)
        if delivery.status == "open":
            message_id, expect = asker.revise(obligation, "cancel").closed_by_message_id, "nothing"
            delivery.status = "cancelled"
        elif delivery.expect != "nothing" and delivery.status != "reopened":
            message_id, expect = asker.revise(obligation, "reopen").new_message_id, delivery.expect
            delivery.status = "reopened"
        else:
            return
        self.deliveries.append(Delivery(message_id, delivery.sender, delivery.recipient, expect))

    @rule(name=NAMES)
    def swap_token(self, name):
        old = self.agents[name]
        self.agents[name] = self.owner.token_for(old, list(PRESET_SCOPES["teammate"]))
        self.owner.revoke(old)
        with refused("UNAUTHENTICATED"):
            old.mail()

    @invariant()
    def each_agent_sees_what_the_model_holds(self):
        for name, agent in self.agents.items():
            own = [each for each in self.deliveries if each.recipient == name]
            unread = [each.message_id for each in own if each.progress < READ]
            page = agent.mail(limit=100)
            assert ([item.message_id for item in page.items], page.unread_count) == (unread, len(unread))
            assert page.owed_count == sum(each.status == "open" for each in own)

            feed = agent.feed(cursor=self.cursors.get(name), limit=100)
            self.cursors[name] = feed.next_cursor
            self.followed[name] += [item.resource_id for item in feed.items if item.item_type == "message"]
            assert self.followed[name] == [each.message_id for each in own]

    def teardown(self):
        for name, agent in self.agents.items():
            listed = every(agent.obligations, include_closed=True, limit=7)
            assert sorted((each.message_id, each.to, each.status, each.state) for each in listed) == sorted(
                (each.message_id, each.recipient, each.status, STATES[each.progress])
                for each in self.deliveries
                if name in (each.sender, each.recipient)
            )


def test_the_mailbox_behaves_as_its_model(server):
    run_state_machine_as_test(
        lambda: Mailbox(Owner(server)),
        settings=settings(
            max_examples=12,
            stateful_step_count=25,
            deadline=None,
            derandomize=True,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
