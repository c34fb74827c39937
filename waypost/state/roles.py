"""The least role that each state needs: to be loaded as a page, a section or a dialog, and to run its handlers."""

from collections.abc import Callable
from typing import TypeVar

from waypost.contract.operations.operation import ROLES, DeclarationError, Role, covers
from waypost.reflex_internals import BaseState

State = TypeVar("State", bound=type[BaseState])

DECLARED: dict[type[BaseState], Role] = {}


def needs(role: Role) -> Callable[[State], State]:
    """Declare a state's role. Its subclasses don't inherit it."""

    def declare(state: State) -> State:
        if role not in ROLES:
            raise DeclarationError(f"{role!r} is no role. Give {state.__name__} one of {', '.join(ROLES)}.")
        if not covers(role, DECLARED.setdefault(state, role)):
            raise DeclarationError(f"{state.__name__} needs the role {DECLARED[state]}, so it can't serve a {role}.")
        return state

    return declare


def role_of(state: type[BaseState]) -> Role:
    return DECLARED.get(state, "owner")
