"""The client of hooks and short commands: `Client`, with the models of its commonest calls left unloaded.

The server checks each request with the same model that `Client` would. So here the model is loaded only once a call has
failed, and bad input gets the same refusal, whether or not the server was reached.
"""

import json
from types import SimpleNamespace
from typing import Any

from waypost.client.agent import Client
from waypost.client.connection import checked_fields, new_request_id
from waypost.client.errors import NotReached
from waypost.contract.errors import WaypostError
from waypost.contract.operations import agent as operations
from waypost.contract.operations.operation import Operation, Output

# The value says whether it takes a `request_id`. Each is a POST, whose fields reach the server with their types, except
# `describe`, which the client calls with no fields.
LIGHT_CALLS: dict[Operation[Any, Any], bool] = {
    operations.DESCRIBE: False,
    operations.LIST_MAIL: False,
    operations.LIST_OBLIGATIONS: False,
    operations.AWAIT_OFFER: False,
    operations.LIST_RESERVATIONS: False,
    operations.SEND: True,
    operations.START_WAKE: True,
    operations.FINISH_WAKE: True,
}
_WIRE_NAMES = {"sender": "from"}


class PlainResult(SimpleNamespace):
    """An object of the server's answer, read as its model would be. A field that the server left out is None."""

    def __getattr__(self, name: str) -> Any:
        return vars(self).get(_WIRE_NAMES.get(name, name))

    def model_dump_json(self, indent: int | None = None) -> str:
        return json.dumps(self, indent=indent, ensure_ascii=False, default=vars)


class LightClient(Client):
    """Its arguments are plain data, and never models."""

    def fields_for(self, operation: Operation[Any, Any], fields: dict[str, Any]) -> dict[str, Any]:
        # Metadata may be nested too deeply even to be written out.
        if operation not in LIGHT_CALLS or fields.get("metadata"):
            return super().fields_for(operation, fields)
        data = {_WIRE_NAMES.get(name, name): value for name, value in fields.items() if value is not None}
        if LIGHT_CALLS[operation]:
            data.setdefault("request_id", new_request_id())
        return data

    def result_of(self, operation: Operation[Any, Output], data: Any) -> Output:
        return _as_objects(data) if operation in LIGHT_CALLS else super().result_of(operation, data)

    async def _call(self, operation: Operation[Any, Output], /, **fields: Any) -> Output:
        if operation not in LIGHT_CALLS:
            return await super()._call(operation, **fields)
        try:
            return await self._exchange(operation, fields, light=True)
        # The last is from a value that can't be written as JSON in UTF-8.
        except (WaypostError, NotReached, ValueError) as fault:
            failure = fault
        checked_fields(operation, fields)
        raise failure


def _as_objects(data: Any) -> Any:
    if isinstance(data, dict):
        return PlainResult(**{name: _as_objects(value) for name, value in data.items()})
    return list(map(_as_objects, data)) if isinstance(data, list) else data
