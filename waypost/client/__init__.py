"""The typed HTTP client, and what an agent keeps on its own machine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from waypost.client.errors import LocalError, NotReached
from waypost.contract.errors import Code, WaypostError

if TYPE_CHECKING:
    from waypost.client.agent import Client
    from waypost.client.asynchronous import AsyncClient, AsyncOwnerClient
    from waypost.client.owner import OwnerClient

__all__ = [
    "AsyncClient",
    "AsyncOwnerClient",
    "Client",
    "Code",
    "LocalError",
    "NotReached",
    "OwnerClient",
    "WaypostError",
]

_LOADED_ON_USE = {
    "Client": "waypost.client.agent",
    "OwnerClient": "waypost.client.owner",
    "AsyncClient": "waypost.client.asynchronous",
    "AsyncOwnerClient": "waypost.client.asynchronous",
}


def __getattr__(name: str) -> Any:
    """Import each client on first use, so that a command doesn't spend time loading the others."""
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LOADED_ON_USE[name]), name)
