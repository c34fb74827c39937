"""A mistake in declaring an operation stops the import, with a sentence that says what to do."""

import inspect
from typing import Annotated

import pytest

import waypost.service  # noqa: F401 (it registers every handler)
from waypost.contract.fields import NOT_COMPARED, AgentWrite, WaitSeconds
from waypost.contract.operations import agent, operation, owner
from waypost.contract.operations.operation import DeclarationError
from waypost.core.runtime import canonical, rules

FRESH = {"name": "message.fresh", "routes": ("POST /v0/fresh",), "tool": "fresh"}


def declare(**changes):
    """An operation like `message.get`, under new names."""
    like = {name: getattr(agent.GET_MESSAGE, name) for name in inspect.signature(operation.Operation).parameters}
    return operation.Operation(**like | FRESH | changes)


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
        ({"role": "Fetch a message"}, "message.fresh declares no role"),
        ({"wording": None}, "message.fresh has a tool but no wording"),
        ({"recognises_repeats": True}, "needs a `duplicate` field"),
    ],
)
def test_a_badly_declared_operation_is_refused_and_not_registered(mistake, sentence):
    before = dict(operation.OPERATIONS)
    with pytest.raises(DeclarationError, match=sentence):
        declare(**mistake)
    assert before == operation.OPERATIONS


def test_an_operation_without_a_handler_is_named():
    rules.require_handlers()
    declare()
    with pytest.raises(DeclarationError, match=r"message\.fresh has no handler"):
        rules.require_handlers()


def test_a_second_handler_is_refused_and_the_first_stays():
    first = rules.RULES[agent.SEND]
    with pytest.raises(DeclarationError, match=r"message\.send already has a handler, waypost\.core\.mail\."):
        rules.writes(agent.SEND)(lambda tx, caller, request: None)
    assert rules.RULES[agent.SEND] is first


def test_one_annotation_keeps_a_field_out_of_what_a_retry_must_share():
    class Ask(AgentWrite):
        text: str
        wait_seconds: Annotated[WaitSeconds, NOT_COMPARED] = 0
        hint: Annotated[str, NOT_COMPARED] | None = None

    asked = Ask(text="T", wait_seconds=5, hint="H", request_id="k", consumer_id="c")
    assert canonical.content_of(asked) == {"text": "T"}


@pytest.mark.parametrize(
    ("write", "compared", "ignored"),
    [
        (agent.SEND, {"body": {"text": "B"}}, {"recipient_ids": ["bob"], "consumer_id": "c", "metadata": {}}),
        (agent.PUBLISH_MEMORY, {"collection_id": "c", "expected_revision": 0}, {"allow_deletes": False}),
        (owner.ISSUE_TOKEN, {"space_id": "s", "actor_id": "a", "consumer_id": "c", "scopes": ["message.send"]}, {}),
    ],
)
def test_stored_digests_cover_the_fields_that_they_covered_in_the_first_release(write, compared, ignored):
    assert canonical.content_of(write.parse(compared | ignored | {"request_id": "k"})) == compared
