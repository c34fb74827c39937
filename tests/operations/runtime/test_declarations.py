"""A mistake in declaring an operation stops the import, with a sentence that says what to do."""

from dataclasses import replace

import pytest

import waypost.service  # noqa: F401 (it registers every handler)
from waypost.contract.operations import agent, operation
from waypost.contract.operations.operation import DeclarationError
from waypost.core.runtime import rules

FRESH = {"name": "message.fresh", "routes": ("POST /v0/fresh",), "tool": "fresh"}


@pytest.fixture(autouse=True)
def scratch_table():
    yield
    operation.OPERATIONS.pop(FRESH["name"], None)


@pytest.mark.parametrize(
    ("mistake", "sentence"),
    [
        ({"name": "message.send"}, "already an operation named message.send"),
        ({"tool": "send"}, "message.fresh and message.send both have the tool send"),
        ({"routes": ("POST /v0/messages",)}, "both have the route POST /v0/messages"),
        ({"wording": None}, "message.fresh has a tool but no wording"),
        ({"recognises_repeats": True}, "needs a `duplicate` field"),
    ],
)
def test_a_badly_declared_operation_is_refused_and_not_registered(mistake, sentence):
    before = dict(operation.OPERATIONS)
    with pytest.raises(DeclarationError, match=sentence):
        replace(agent.GET_MESSAGE, **FRESH | mistake)
    assert before == operation.OPERATIONS


def test_an_operation_without_a_handler_is_named():
    rules.require_handlers()
    replace(agent.GET_MESSAGE, **FRESH)
    with pytest.raises(DeclarationError, match=r"message\.fresh has no handler"):
        rules.require_handlers()


def test_a_second_handler_is_refused_and_the_first_stays():
    first = rules.RULES[agent.SEND]
    with pytest.raises(DeclarationError, match=r"message\.send already has a handler, waypost\.core\.mail\."):
        rules.writes(agent.SEND)(lambda tx, caller, request: None)
    assert rules.RULES[agent.SEND] is first
