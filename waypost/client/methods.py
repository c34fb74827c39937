"""How one declaration becomes a method of both the blocking client and the async one.

A client's logic is written once, as coroutines. The async client awaits them. Under the blocking client nothing in
them ever suspends, so `finish` runs them with no event loop.
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from waypost.contract.operations.operation import Operation

if TYPE_CHECKING:
    from waypost.client.asynchronous import AsyncConnection
    from waypost.client.connection import BaseConnection, Connection

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A part of a request may be its model, or the same thing as plain data.
Plain = dict[str, Any]


def finish(steps: Coroutine[Any, Any, Result]) -> Result:
    """The result of a coroutine that never suspends."""
    try:
        steps.send(None)
    except StopIteration as ended:
        return ended.value
    steps.close()
    raise RuntimeError("A method of the blocking client awaited something that needs an event loop.")


class Method(Generic[Arguments, Result]):
    """Makes an `async def` a method of both clients. It may await only the connection's own `_call` and the like."""

    def __init__(self, steps: Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]) -> None:
        @wraps(steps)
        def blocking(*arguments: Any, **keywords: Any) -> Result:
            return finish(steps(*arguments, **keywords))

        self._blocking: Any = blocking
        self._awaitable: Any = steps

    @overload
    def __get__(self, client: "Connection", owner: type) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(self, client: "AsyncConnection", owner: type) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, client: "BaseConnection | None", owner: Any) -> Callable[..., Any]:
        return (self._blocking if owner._blocks else self._awaitable).__get__(client, owner)


def calls(
    operation: Operation[Any, Any] | Callable[[], Operation[Any, Any]], **converters: Callable[[Any], Any]
) -> Callable[[Callable[Concatenate[Any, Arguments], Result]], Method[Arguments, Result]]:
    """Makes a signature a method of both clients, which passes each argument on as the request's field of that name.

    A function may stand for an operation whose module is slow to import. A converter rewrites the field of its name.
    """

    def declare(declaration: Callable[Concatenate[Any, Arguments], Result]) -> Method[Arguments, Result]:
        @wraps(declaration)
        async def steps(*arguments: Any, **keywords: Any) -> Any:
            # Its body is empty. Calling it gives Python's own error for wrong arguments, with the method's name.
            declaration(*arguments, **keywords)
            given = _by_name(declaration, arguments) | keywords
            fields = given | {name: convert(given[name]) for name, convert in converters.items()}
            return await fields.pop("self")._call(operation() if callable(operation) else operation, **fields)

        return Method(steps)

    return declare


def _by_name(function: Any, arguments: tuple[Any, ...]) -> dict[str, Any]:
    """These positional arguments, and the defaults of the rest. `inspect` would do it, but a hook can't wait for it."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    return defaults | (function.__kwdefaults__ or {}) | dict(zip(names, arguments, strict=False))
