"""These lists cost the same in a larger store. The work is counted in SQLite's own steps, so nothing is timed."""

import asyncio
import io
import re
from typing import get_args

import pytest

from waypost.contract.invitations.inviting import Accept
from waypost.contract.operations import agent, inbox, invitations, owner
from waypost.contract.owner.inbox import View
from waypost.core.search import catching_up
from waypost.service import Service
from waypost.settings import load_settings
from waypost.store.sql.transaction import Transaction

SMALL, LARGE = 150, 1500

AGENT_LISTS = [
    *((agent.LIST_MAIL, {"box": box}) for box in ("unread", "inbox", "sent", "all")),
    *((agent.LIST_MAIL, {"box": box, "from": "quiet"}) for box in ("unread", "inbox", "all")),
    (agent.LIST_MAIL, {"box": "all", "thread_id": "<thread>"}),
    (agent.LIST_MAIL, {"query": "routine"}),
    (agent.LIST_MAIL, {"query": "设备"}),
    (agent.LIST_MAIL, {"query": "quiet rout", "since": "1d"}),
    (agent.LIST_MAIL, {"until": "2020-01-01"}),
    (agent.SEARCH_MEMORY, {"query": "notes"}),
    (agent.READ_FEED, {}),
    (agent.DESCRIBE, {}),
    (agent.LIST_OBLIGATIONS, {}),
    (agent.LIST_OBLIGATIONS, {"side": "claimable"}),
    (agent.LIST_RESERVATIONS, {"paths": ["src/"]}),
    (agent.LIST_OBLIGATIONS, {"include_closed": True}),
]
PARTIES = [{field: f"<{who}>"} for field in ("actor_id", "producer_id", "recipient_id") for who in ("quiet", "busy")]
BY_ACTOR = [{}, {"actor_id": "<quiet>"}, {"actor_id": "<busy>"}]
IN_THREAD = {"thread_id": "<thread>"}
OWNER_FILTERS = {
    "inbox": [*BY_ACTOR, IN_THREAD, *({"state": state} for state in ("new", "needs_you", "unread"))],
    "messages": [
        {},
        *PARTIES,
        IN_THREAD,
        {"type": "memory_notice"},
        {"query": "设备"},
        {"metadata": {"ticket": 7}},
        {"producer_id": "<busy>", "recipient_id": "<quiet>"},
    ],
    "threads": [*BY_ACTOR, {"state": "between_agents"}],
    "feed": [*BY_ACTOR, IN_THREAD, {"producer_id": "<quiet>"}, {"type": "memory_revision"}, {"type": "receipt"}],
    "receipts": [*BY_ACTOR, IN_THREAD, {"state": "audited"}],
    "obligations": [
        {},
        *PARTIES,
        IN_THREAD,
        *({"type": expect} for expect in ("result", "nothing")),
        *(
            {"state": state}
            for state in ("open", "overdue", "closed", "declined", "unread", "AUDITED", "DELIVERY_PENDING")
        ),
        *({"state": state, "actor_id": "<quiet>"} for state in ("open", "overdue", "unread", "backlog", "READ")),
        *({"state": state, "actor_id": "<busy>"} for state in ("open", "declined")),
    ],
    "submissions": [*BY_ACTOR, {"state": "failed"}, {"state": "pending"}, {"type": "memory.publish"}],
    "wakes": BY_ACTOR,
    "collections": BY_ACTOR,
    "blobs": [*BY_ACTOR, {"query": "nothing"}],
    "tokens": BY_ACTOR,
    "audit": BY_ACTOR,
}
MEMORY_READS = [
    *((agent.READ_MEMORY, fields) for fields in ({}, {"revision": 1}, {"include_tombstones": True}, {"path": "7"})),
    *((agent.READ_MEMORY, fields) for fields in ({"prefix": "1"}, {"prefix": "none/"}, {"query": "note"})),
    (agent.COMPARE_MEMORY, {"from_revision": 0, "to_revision": 1}),
]
CASES = [
    *((who, *listing) for who in ("quiet", "busy") for listing in AGENT_LISTS),
    *(("busy", operation, {"collection_id": "<busy memory>", **fields}) for operation, fields in MEMORY_READS),
    *(("admin", owner.INSPECT, {"kind": kind, **each}) for kind, cases in OWNER_FILTERS.items() for each in cases),
    *(
        ("admin", inbox.LIST_CONVERSATIONS, {"view": view, **search})
        for view in get_args(View)
        for search in ({}, {"query": "routine"}, {"query": "设备"})
    ),
    *(
        ("member", inbox.LIST_CONVERSATIONS, {"view": view, **search})
        for view in ("inbox", "needs_you", "sent", "archived")
        for search in ({}, {"query": "routine"})
    ),
    ("member", inbox.GET_CONVERSATION, {"message_id": "<to member>"}),
    ("member", owner.LIST_COLLECTIONS, {}),
    ("admin", inbox.GET_CONVERSATION, {"message_id": "<message>"}),
    ("admin", inbox.MARK_READ, {"view": "needs_you", "through": 10**9}),
    ("admin", inbox.ARCHIVE, {"view": "inbox", "through": 10**9, "archive_id": "all"}),
    ("admin", inbox.UNARCHIVE, {"archive_id": "all"}),
]


class Mailbox:
    """A quiet agent with a little mail, buried under two busy ones."""

    def __init__(self, service):
        self.service = service
        self.callers = {}
        self.ids = {}

    async def call(self, who, operation, **fields):
        if operation.for_owner and operation is not owner.LIST_SPACES:
            fields["space_id"] = self.ids["<space>"]
        fields = {
            name: self.ids.get(value, value) if isinstance(value, str) else value for name, value in fields.items()
        }
        return await self.service.call(self.callers[who], operation, operation.parse(fields))

    async def send(self, who, to, text, **fields):
        return await self.call(who, agent.SEND, recipient_ids=[to], subject="Report", body={"text": text}, **fields)

    async def set_up(self):
        self.callers["admin"] = await self.service.sign_ins.by_secret(self.service.store.folder.admin_secret())
        self.ids["<space>"] = (await self.call("admin", owner.LIST_SPACES)).spaces[0].space_id
        for name in ("quiet", "busy", "other"):
            created = await self.call("admin", owner.CREATE_AGENT, display_name=name, preset="teammate", memory=True)
            self.callers[name] = await self.service.authenticate(created.token)
            self.ids[f"<{name}>"] = created.actor_id
            self.ids[f"<{name} memory>"] = created.collection_id
        code = (await self.call("admin", invitations.INVITE_PERSON, name="dana")).code
        accepted = Accept(code=code, name="dana", password="long enough")
        self.callers["member"] = (await self.service.sign_ins.start_by_invitation(accepted, "")).admin
        self.ids["<to member>"] = (await self.send("other", "dana", "routine", kind="question")).message_id
        self.note_id = await self.service.files.upload(
            self.callers["busy"], "note", "text/plain", io.BytesIO(b"A note")
        )
        first = await self.send("quiet", "busy", "设备清单 routine", kind="task", metadata={"ticket": 7})
        self.gate_id = (await self.send("other", "owner", "Never done", kind="task")).message_id
        self.ids["<thread>"], self.ids["<message>"] = first.thread_id, first.message_id
        await self.send("busy", "quiet", "Which one?", kind="question", in_reply_to=first.message_id)

    async def grow(self, numbers):
        async def traffic(number):
            sent = await self.send("other", "busy", f"routine {number}")
            await self.send("busy", "other", f"routine {number}", kind="question")
            await self.send("busy", "owner", f"routine {number}")
            await self.send(
                "other", "team", f"routine {number}", kind="task", after=None if number % 2 else [self.gate_id]
            )
            if number % 2:
                await self.call("busy", agent.OPEN_MESSAGE, message_id=sent.message_id)

        await asyncio.gather(*map(traffic, numbers))
        items = [{"item_id": f"{number:05}", "path": str(number), "blob_id": self.note_id} for number in numbers]
        revision = numbers.start // SMALL
        await self.call(
            "busy", agent.PUBLISH_MEMORY, collection_id="<busy memory>", expected_revision=revision, items=items
        )

    async def costs(self):
        """For each case: SQLite's steps, and the plans of its statements."""
        execute, measured = Transaction._execute, []

        def step():
            measured[-1][0] += 1
            return False

        def observed(tx, statement, values):
            compiled = tx.engine.compiled(statement)
            tx.connection.set_progress_handler(None, 1)
            plan = tx.connection.execute(f"EXPLAIN QUERY PLAN {compiled.sql}", compiled.bind(values))
            measured[-1][1] += [row[3] for row in plan]
            tx.connection.set_progress_handler(step, 1)
            return execute(tx, statement, values)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Transaction, "_execute", observed)
            for who, operation, fields in CASES:
                measured.append([0, []])
                page = {"limit": 20} if "limit" in operation.request.model_fields else {}
                await self.call(who, operation, **fields, **page)
        return [(steps, list(plans)) for steps, plans in measured]


def merge_segments(tx):
    """Their number depends on how the writes fell into batches."""
    for index in ("search_mail", "search_files"):
        tx.connection.execute(f"INSERT INTO {index}({index}) VALUES ('optimize')")


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    async def measure(size):
        service = Service(load_settings(data=tmp_path_factory.mktemp("store"), send_limit_per_hour=0, min_free_mb=0))
        async with service.running():
            mailbox = Mailbox(service)
            await mailbox.set_up()
            for start in range(0, size, SMALL):
                await mailbox.grow(range(start, start + SMALL))
                # Else a search would read through the newest messages, however large the store.
                await catching_up.catch_up(service.store, mailbox.ids["<space>"])
            await service.store.write(merge_segments, None)
            return await mailbox.costs()

    return list(zip(asyncio.run(measure(SMALL)), asyncio.run(measure(LARGE)), strict=True))


@pytest.mark.parametrize("case", range(len(CASES)), ids=[f"{who} {op.name} {fields}" for who, op, fields in CASES])
def test_a_list_scans_no_table_and_costs_the_same_in_a_larger_store(costs, case):
    (small_steps, _), (large_steps, plans) = costs[case]
    scans = [plan for plan in plans if re.match(r"SCAN (?!CONSTANT|\w+ VIRTUAL|\(?subquery)", plan)]
    print(f"{small_steps} steps, then {large_steps}")
    assert scans == []
    assert large_steps < 1.5 * small_steps + 500, plans
