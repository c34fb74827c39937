"""Generated requests, valid and not, find no 500; and every answer is as the OpenAPI document says."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.support.cast import ALL_SCOPES, Owner
from tests.support.probes import AGENT_OPERATIONS, OWNER_OPERATIONS, things_of
from tests.support.process import ServerProcess
from tests.support.wire import bearer, http
from waypost.contract.invitations.code import InvitationCode

# These would contact a generated address. Their own tests give them receivers on loopback.
OUTGOING = {"subscription.upsert", "channel.add"}


@pytest.fixture(scope="module")
def server(new_store, tmp_path_factory):
    """Its own, since the requests change whatever they like."""
    with ServerProcess(tmp_path_factory.mktemp("data"), **new_store()) as own:
        yield own


@pytest.fixture(scope="module")
def document(server):
    return schemathesis.openapi.from_dict(http.get(f"{server.url}/openapi.json").json())


def test_the_document_is_valid_openapi(document):
    document.validate()


def test_a_join_is_as_the_document_says(server, document):
    with server.owner(space_id=Owner(server).space_id) as owner:
        secret = InvitationCode.parse(owner.invite_agent("far").code).secret
    case = document.find_operation_by_id("join").Case(body={"machine_secret": "0" * 64}, media_type="application/json")
    answer = case.call_and_validate(base_url=server.url, headers=bearer(secret), checks=[response_schema_conformance])
    assert answer.status_code == 200


@pytest.mark.parametrize("name", sorted((AGENT_OPERATIONS | OWNER_OPERATIONS) - OUTGOING))
@pytest.mark.slow
def test_no_generated_request_is_a_server_error(server, document, name):
    owner = Owner(server)
    alice, bob = (owner.add(handle, memory=True) for handle in ("alice", "bob"))
    real = things_of(alice, bob) | {
        "space_id": owner.space_id,
        "consumer_id": bob.consumer_id,
        "token_id": alice.token_id,
    }
    real |= {"source_actor_id": bob.actor_id, "to_actor_id": alice.actor_id, "in_reply_to": real["message_id"]}
    real |= {"recipient_ids": ["alice"], "cursor": None, "wait_seconds": 0}
    # Like `url`, so that no generated address is ever called.
    real["relay"] = {"url": server.url, "token": alice.token}
    token = server.secret if name in OWNER_OPERATIONS else owner.token_for(bob, ALL_SCOPES).token
    operation, statuses = document.find_operation_by_id(name), set()

    @settings(
        max_examples=10,
        deadline=None,
        derandomize=True,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def run(case):
        # Real ids take a request past the first refusal.
        for fields in (case.path_parameters, case.query, case.body):
            if isinstance(fields, dict):
                fields |= {field: real[field] for field in real.keys() & fields.keys()}
        answer = case.call_and_validate(
            base_url=server.url, headers=bearer(token), checks=[not_a_server_error, response_schema_conformance]
        )
        statuses.add(answer.status_code)

    run()
    assert statuses - {401}, "No request got past the token check."
