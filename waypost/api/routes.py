"""From a method and path to an operation, by the table of operations."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, get_args
from urllib.parse import parse_qsl

from starlette.routing import compile_path

from waypost.contract.errors import Code, WaypostError, invalid
from waypost.contract.fields import Request
from waypost.contract.operations.operation import AS_OWNER, OPERATIONS, Operation

_AS_OWNER = re.compile(AS_OWNER.format(space_id="([A-Za-z0-9_-]{1,96})") + "(/v0/.*)")


class Route(NamedTuple):
    method: str
    path: str
    pattern: re.Pattern[str]
    operation: Operation[Any, Any]

    @property
    def takes_query(self) -> bool:
        return self.method == "GET"


def all_routes() -> Iterator[Route]:
    for operation in OPERATIONS.values():
        for method, path in map(str.split, operation.routes):
            # A Collection may be given by its name, which may hold a slash.
            pattern = compile_path(path.replace("{collection_id}", "{collection_id:path}"))[0]
            yield Route(method, path, pattern, operation)


def _start_of(path: str) -> tuple[str, ...]:
    """Its first two segments, which never hold an id."""
    return tuple(path.split("/", 3)[:3])


class Router:
    def __init__(self) -> None:
        routes = list(all_routes())
        self._without_ids = {(route.method, route.path): route for route in routes if not route.pattern.groups}
        self._by_start: dict[tuple[str, ...], list[Route]] = {}
        for route in routes:
            self._by_start.setdefault(_start_of(route.path), []).append(route)

    def match(self, method: str, path: str) -> tuple[Route, dict[str, str]]:
        if route := self._without_ids.get((method, path)):
            return route, {}
        alike = self._by_start.get(_start_of(path), [])
        matches = [(route, match) for route in alike if (match := route.pattern.fullmatch(path))]
        for route, match in matches:
            if route.method == method or (method, route.operation.transfer) == ("HEAD", "blob"):
                return route, match.groupdict()
        hint = f"This path takes {' or '.join(route.method for route, _ in matches)}. " if matches else ""
        raise WaypostError(Code.NOT_FOUND, f"There is no such call. {hint}/openapi.json lists them all.")


def as_owner(path: str) -> tuple[str | None, str]:
    """The Space whose owner's Actor a path calls as, if any, and the path that is left to route."""
    match = _AS_OWNER.fullmatch(path)
    return (match[1], match[2]) if match else (None, path)


def query_fields(request: type[Request], query: bytes) -> dict[str, Any]:
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    if len(dict(pairs)) < len(pairs):
        raise invalid("A query parameter is given twice.")
    numeric = _integer_fields(request)
    return {
        name: int(text) if name in numeric and re.fullmatch(r"-?[0-9]{1,18}", text) else text for name, text in pairs
    }


@cache
def _integer_fields(request: type[Request]) -> set[str]:
    def holds_integer(annotation: Any) -> bool:
        return annotation is int or any(map(holds_integer, get_args(annotation)))

    return {name for name, field in request.model_fields.items() if holds_integer(field.annotation)}


def with_path_ids(fields: dict[str, Any], path_ids: dict[str, str]) -> dict[str, Any]:
    for name, value in path_ids.items():
        if fields.get(name) not in (None, value):
            raise invalid(f"`{name}` in the body differs from the one in the path. Leave it out.")
        fields[name] = value
    return fields
