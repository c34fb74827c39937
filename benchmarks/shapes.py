"""Operations on a small input and on an awkward one, to find outliers."""

from collections.abc import AsyncIterator
from typing import Any

from benchmarks import load, prose, servers
from benchmarks.report import Row, Run


async def shapes(run: Run) -> AsyncIterator[Row]:
    small, large = [await _time_all(run, is_large) for is_large in (False, True)]
    for name in small:
        yield Row(name, f"{small[name]:.1f} ms; {large[name]:.1f} ms")


async def _time_all(run: Run, is_large: bool) -> dict[str, float]:
    agent_count, recipient_count, thread_length, body_bytes = (
        (1000, 64, 10_000, 256 << 10) if is_large else (3, 1, 60, 1024)
    )
    with servers.waypost(run.work) as server:
        agents = await server.add_agents(agent_count)
        alice, bob = (server.connect(agent["token"]) for agent in agents[:2])
        admin, space = server.connect(servers.SECRET), await server.space_path()
        crowd = [agent["handle"] for agent in agents[1 : 1 + recipient_count]]
        english, chinese = {"text": prose.english(body_bytes)}, {"text": prose.chinese(body_bytes)}

        def send(**fields: Any) -> Any:
            return alice.data("POST", "/v0/messages", load.message("agent-1", **fields))

        def inspect(kind: str, **filters: Any) -> load.Call:
            return lambda: admin.checked("POST", f"{space}/inspect", {"kind": kind, **filters})

        async def task_done() -> None:
            [owed] = (await send(kind="task"))["obligations"]
            result = {"result": {"filename": "report.md", **english}}
            await bob.checked("POST", f"/v0/obligations/{owed['obligation_id']}/complete", result)

        thread = {"thread_id": (await send())["thread_id"]}
        posters = [server.connect(agents[0]["token"]) for _ in range(load.CLIENTS)]
        post = [
            lambda each=each: each.checked("POST", "/v0/messages", load.message("agent-1", **thread))
            for each in posters
        ]
        await load.per_second(post, thread_length)
        wide, long = (await send(recipient_ids=crowd))["message_id"], (await send(body=english))["message_id"]
        mcp_describe = load.tool_caller(server, agents[0]["token"], "waypost_describe", "2026-07-28")
        mcp_mail = load.tool_caller(server, agents[1]["token"], "waypost_mail", "2026-07-28")
        calls: dict[str, load.Call] = {
            "Send to 1; to 64": lambda: send(recipient_ids=crowd),
            "Send 1 KiB; 256 KiB": lambda: send(body=english),
            "Send Chinese, 1 KiB; 256 KiB": lambda: send(body=chinese),
            "Send an inline file of 1 KiB; 256 KiB": lambda: send(attachments=[{"filename": "log.txt", **english}]),
            "Ask and complete, with a result of 1 KiB; 256 KiB": task_done,
            "Open 1 KiB; 256 KiB": lambda: bob.checked("POST", f"/v0/messages/{long}/open"),
            "Post in a thread of 60; 10,000": lambda: send(**thread),
            "List a thread of 60; 10,000": lambda: bob.checked("POST", "/v0/mail", {"box": "all", **thread}),
            "List over MCP, 60 unread; 10,000": lambda: mcp_mail({}),
            "Unread from a silent sender, among 60; 10,000": lambda: bob.checked("POST", "/v0/mail", {"from": "owner"}),
            "A message's obligations, 1; 64": lambda: alice.checked(
                "POST", "/v0/obligations/list", {"message_id": wide}
            ),
            "Describe, 3 agents; 1,000": lambda: alice.checked("GET", "/v0/describe"),
            "The same over MCP": lambda: mcp_describe({}),
            "Misspell a recipient, 3 agents; 1,000": lambda: alice.exchange(
                "POST", "/v0/messages", load.message("agnet")
            ),
            "The owner's agents, 3; 1,000": lambda: admin.checked("GET", f"{space}/actors"),
            "The owner's view of a message to 1; to 64": lambda: admin.checked("GET", f"{space}/messages/{wide}"),
            "The owner's threads, one of 60; 10,000": inspect("threads"),
            "The owner's obligations in a thread of 60; 10,000": inspect("obligations", **thread),
            "The owner's filter that matches nothing": inspect("messages", type="todo_suggestion", **thread),
        }
        timed = {name: await load.median_ms(call, 7) for name, call in calls.items()}
        move = f"{space}/actors/{agents[1]['actor_id']}/backlog/move"
        successor = {"to_actor_id": agents[2]["actor_id"]}
        return timed | {
            "Move a backlog of 60; 10,000": await load.once_ms(lambda: admin.checked("POST", move, successor))
        }
