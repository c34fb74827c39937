"""One call of a tool, which may take more than one run of its operation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from waypost.api.intake import Visit
from waypost.api.mcp.fitting import ROOM, fitting, size
from waypost.api.mcp.tools import Json, Tool
from waypost.contract.operations.operation import Operation
from waypost.service import Service


@dataclass
class Call:
    service: Service
    visit: Visit
    tool: Tool
    # The request's fields, and the arguments that only the tool has.
    given: Json
    extra: Json
    # Whether the caller is a program, which takes answers as HTTP gives them.
    is_whole: bool
    # MCP content blocks that go with the answer.
    images: list[Json] = field(default_factory=list)

    async def answer(self, **changed: Any) -> Json:
        return await self.answer_of(self.tool.operation, **self.tool.defaults | self.given | changed)

    async def answer_of(self, operation: Operation[Any, Any], /, **fields: Any) -> Json:
        return (await self.visit.call(operation, operation.parse(fields))).model_dump(mode="json")

    async def page(self, view: Callable[[Json], Json], ask: Callable[..., Awaitable[Json]] | None = None) -> Json:
        """A page that is too long is asked for again with a smaller `limit`, so that its cursor skips nothing."""
        ask = ask or self.answer
        first = await ask()
        page = view(first)
        while len(page["items"]) > 1 and size(page) > ROOM:
            count = fitting(page["items"], max(ROOM - size(page | {"items": []}), ROOM // 3))
            if count == len(page["items"]):
                break
            # The wait is over, and what it brought is kept.
            waited = {name: first[name] for name in ("answer",) if name in first}
            again = await ask(limit=max(count, 1), **({"wait_seconds": 0} if "wait_seconds" in self.given else {}))
            page = view(again | waited)
        return page
