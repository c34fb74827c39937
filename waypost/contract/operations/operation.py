"""What every operation declares, once."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, get_args

from waypost.contract.light.deferred import LoadedOnUse, ModelName, loaded

if TYPE_CHECKING:
    from waypost.contract import parsing
    from waypost.contract.fields import Model, Request, Scope
else:
    parsing = LoadedOnUse("parsing")

Input = TypeVar("Input", bound="Request")
Output = TypeVar("Output", bound="Model")

# From least to most. A person is a member or an owner of a Space; the admin holds the server's secret or its password.
Role = Literal["member", "owner", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)

# After this prefix, each of an agent's routes takes the admin secret or a sign-in, and acts as the owner's own Actor.
AS_OWNER = "/admin/v0/spaces/{space_id}/as-owner"

# Filled as the modules beside this one are imported.
OPERATIONS: dict[str, "Operation[Any, Any]"] = {}


def covers(held: Role | None, needed: Role) -> bool:
    return held is not None and ROLES.index(held) >= ROLES.index(needed)


class DeclarationError(Exception):
    """A mistake in how an operation or its handler is declared. It is raised on import."""


class Wording(NamedTuple):
    """What a model and its host are told about an MCP tool.

    The model has never seen Waypost, and pays for every word in every turn. Some hosts drop a schema's limits and
    defaults, so state those that matter in the words.
    """

    description: str
    # A short note for each field that needs one, by field name.
    notes: dict[str, str] = {}
    # Fields for programs, left out of the short list of tools. They are accepted all the same.
    rare: tuple[str, ...] = ()
    # The same for the choices that a field offers.
    rare_values: tuple[str, ...] = ()
    # Arguments that the tool has and the request lacks: fields of `ExtraArguments` in api/mcp/tools.py.
    extra_arguments: tuple[str, ...] = ()
    # Required fields of the request that the tool can do without, by calling another operation.
    optional: tuple[str, ...] = ()
    # MCP's hints for a write: whether it destroys something, and whether it reaches beyond Waypost.
    destructive: bool = False
    open_world: bool = False


class Operation(Generic[Input, Output]):
    """No dataclass, since a hook loads this and has no time for that module."""

    def __init__(
        self,
        name: str,
        # The least role that a signed-in person needs, in the Space that the request is about. A token has no role: its
        # scopes decide.
        role: Role,
        summary: str,
        request: type[Input],
        result: type[Output],
        # "METHOD /path"; a `{name}` is a field of the request. The first is the one that clients use.
        routes: tuple[str, ...],
        # The caller needs all of `scopes`, and one of `any_scope` if any are listed.
        scopes: tuple["Scope", ...] = (),
        any_scope: tuple["Scope", ...] = (),
        # Whether the same content, sent again within a minute with no `request_id`, gets the first answer with
        # `duplicate` set. The result needs that field.
        recognises_repeats: bool = False,
        # Whether its stored result repeats no content, so that the Actor's every token sees it in `submission.status`.
        outcome_needs_no_scope: bool = False,
        # The MCP tool's name after `waypost_`, whether `tools/list` shows it by default, and its wording.
        tool: str | None = None,
        listed: bool = False,
        wording: Wording | None = None,
        # Where bytes take the place of JSON: in the request, or in the answer as a Blob or a ZIP.
        transfer: Literal["upload", "blob", "zip"] | None = None,
        # Called with the admin secret or a sign-in, never a token. With a `space_id` field it acts on that Space.
        for_owner: bool = False,
        # Whether it is about no Space, and needs its role in any one. Otherwise such a request is the admin's alone.
        spaceless: bool = False,
    ) -> None:
        self.name = name
        self.role: Role = role
        self.summary = summary
        # The model, or a `ModelName` for it.
        self._request = request
        self._result = result
        self.routes = routes
        self.scopes: tuple[Scope, ...] = scopes
        self.any_scope: tuple[Scope, ...] = any_scope
        self.recognises_repeats = recognises_repeats
        self.outcome_needs_no_scope = outcome_needs_no_scope
        self.tool = tool
        self.listed = listed
        self.wording = wording
        self.transfer: Literal["upload", "blob", "zip"] | None = transfer
        self.for_owner = for_owner
        self.spaceless = spaceless
        self._register()

    def _register(self) -> None:
        if self.name in OPERATIONS:
            raise DeclarationError(f"There is already an operation named {self.name}. Give this one another name.")
        if self.role not in ROLES:
            raise DeclarationError(f"{self.name} declares no role. After its name, give one of {', '.join(ROLES)}.")
        if self.tool and not self.wording:
            raise DeclarationError(f"{self.name} has a tool but no wording. Give it `wording=Wording(...)`.")
        if not isinstance(self._result, ModelName):
            self._checked(self._result)
        for other in OPERATIONS.values():
            if self.tool and self.tool == other.tool:
                raise DeclarationError(f"{self.name} and {other.name} both have the tool {self.tool}. Rename one.")
            if shared := [route for route in self.routes if route in other.routes]:
                raise DeclarationError(f"{self.name} and {other.name} both have the route {shared[0]}. Change one.")
        OPERATIONS[self.name] = self

    def __repr__(self) -> str:
        return f"<Operation {self.name}>"

    @cached_property
    def request(self) -> type[Input]:
        return loaded(self._request)

    @cached_property
    def result(self) -> type[Output]:
        return self._checked(loaded(self._result))

    def _checked(self, result: type[Output]) -> type[Output]:
        if self.recognises_repeats and "duplicate" not in result.model_fields:
            raise DeclarationError(f"{self.name} recognises repeats, so its result needs a `duplicate` field.")
        return result

    def parse(self, data: dict[str, Any]) -> Input:
        return parsing.parse(self.request, data)

    def allows(self, scopes: frozenset[str]) -> bool:
        return scopes.issuperset(self.scopes) and not (self.any_scope and scopes.isdisjoint(self.any_scope))
