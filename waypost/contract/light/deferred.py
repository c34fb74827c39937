"""Stand-ins for the contract's modules. Each goes in the `else` of an `if TYPE_CHECKING` that imports the real one."""

from importlib import import_module
from typing import Any, NamedTuple


class LoadedOnUse:
    """A module of the contract, which is imported when something is first taken from it."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = ModelName(self._module, name).load()
        return found


class ModelName(NamedTuple):
    module: str
    name: str

    def load(self) -> Any:
        return getattr(import_module(f"waypost.contract.{self.module}"), self.name)


def loaded(model: Any) -> Any:
    return model.load() if isinstance(model, ModelName) else model


class ModelNames:
    """For a table of operations: what is taken from it is only a name, which an `Operation` loads when it must."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> ModelName:
        return ModelName(self._module, name)
