from dataclasses import replace

from tests.support.wire import refused


def test_a_rotation_replaces_only_the_rights_that_it_names(owner, alice, bob):
    def rotated(agent, **changes):
        issued = owner.call("token.rotate", token_id=agent.token_id, **changes)
        [row] = owner.inspect("tokens", token_id=issued.token_id)
        rights = row.scopes, row.resource_grants.recipient_ids, row.default_recipient_id
        return replace(agent, token_id=issued.token_id, token=issued.token), rights

    agent = owner.token_for(alice, recipient_ids=[bob.actor_id], default_recipient_id=bob.actor_id)
    agent, rights = rotated(agent, scopes=["message.send"])
    assert rights == (["message.send"], [bob.actor_id], bob.actor_id)
    agent, rights = rotated(agent, resource_grants={})
    assert rights == (["message.send"], [], owner.actor_id)
    for wrong in ({"default_recipient_id": bob.actor_id}, {"preset": "report", "scopes": ["message.send"]}):
        with refused("INVALID_ARGUMENT"):
            rotated(agent, **wrong)
    assert agent.describe().scopes == ["message.send"]


def test_a_token_is_found_by_its_value_even_once_it_is_revoked(owner, alice, bob):
    owner.revoke(alice)
    with owner.client() as client:
        assert client.find_token(f'WAYPOST_TOKEN="{alice.token}"').token_id == alice.token_id
    with refused("INVALID_ARGUMENT"):
        owner.call("token.find", token=f"{alice.token} {bob.token}")
