"""What every operation declares, once."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from waypost.contract.fields import Model, Request, Scope
from waypost.contract.parsing import parse

Input = TypeVar("Input", bound=Request)
Output = TypeVar("Output", bound=Model)

# Filled as the modules beside this one are imported.
OPERATIONS: dict[str, "Operation[Any, Any]"] = {}


@dataclass(frozen=True, eq=False)
class Operation(Generic[Input, Output]):
    name: str
    summary: str
    request: type[Input]
    result: type[Output]
    # "METHOD /path"; a `{name}` is a field of the request. The first is the one that clients use.
    routes: tuple[str, ...]
    # The caller needs all of `scopes`, and one of `any_scope` if any are listed.
    scopes: tuple[Scope, ...] = ()
    any_scope: tuple[Scope, ...] = ()
    # The MCP tool's name after `waypost_`, and whether `tools/list` shows it by default.
    tool: str | None = None
    listed: bool = False
    # Where bytes take the place of JSON: in the request, or in the answer as a Blob or a ZIP.
    transfer: Literal["upload", "blob", "zip"] | None = None
    # Called with the admin secret or a sign-in, never a token. With a `space_id` field it acts on that Space.
    for_owner: bool = False

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self

    def parse(self, data: dict[str, Any]) -> Input:
        return parse(self.request, data)

    def allows(self, scopes: frozenset[str]) -> bool:
        return scopes.issuperset(self.scopes) and not (self.any_scope and scopes.isdisjoint(self.any_scope))
