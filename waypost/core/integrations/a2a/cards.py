"""Which Actors take tasks over A2A, and the key that signs their cards."""

from importlib.util import find_spec
from typing import Any

from waypost.contract.a2a import CARD_PATH, PublishedCard, no_card
from waypost.contract.errors import invalid, not_found
from waypost.contract.operations import integrations
from waypost.contract.owner import cards as wire
from waypost.contract.owner.actors import GetActor
from waypost.contract.owner.provisioning import ChangeActor
from waypost.core.identity import actors
from waypost.core.identity.callers import Admin
from waypost.core.runtime import server_values
from waypost.core.runtime.canonical import from_json, to_json
from waypost.core.runtime.rules import reads, writes
from waypost.core.runtime.staging import staged
from waypost.store import clock
from waypost.store.sql.transaction import Transaction
from waypost.store.tables.identity import Actor, Card

_KEY = "card_key"
HAS_EXTRA = find_spec("a2a") is not None


def require_extra() -> None:
    if not HAS_EXTRA:
        raise invalid("A2A needs the `a2a` extra. Install waypost[a2a], then restart.").because(
            "needs_extra", extra="a2a"
        )


def published(tx: Transaction, actor_id: str) -> PublishedCard:
    card = tx.get(Card, actor_id=actor_id)
    actor = card and tx.one(Actor, actor_id=actor_id)
    if not card or not actor or actor.disabled:
        raise no_card()
    return PublishedCard(
        actor.space_id, actor.actor_id, actor.handle, actor.display_name, card.description, _endpoint(tx, actor)
    )


def signing_key(tx: Transaction) -> dict[str, Any]:
    """A private JWK. The first publication makes it."""
    if key := server_values.get(tx, _KEY):
        return from_json(key)
    raise not_found("route")


def public_keys(tx: Transaction) -> dict[str, Any]:
    key = signing_key(tx)
    return {"keys": [{name: key[name] for name in ("kty", "crv", "x", "y", "kid", "alg", "use")}]}


@reads(integrations.GET_CARD, quick=True)
def get(tx: Transaction, _admin: Admin, request: GetActor) -> wire.CardState:
    return _state(tx, actors.get(tx, request.space_id, request.actor_id))


@writes(integrations.PUBLISH_CARD)
def publish(tx: Transaction, _admin: Admin, request: wire.PublishCard) -> wire.CardState:
    actor = actors.get_active(tx, request.space_id, request.actor_id)
    require_extra()
    if server_values.get(tx, _KEY) is None:
        server_values.put(tx, _KEY, staged(tx, "key", lambda _: _new_key()))
    description = (actor.description if request.description is None else request.description).strip()
    tx.upsert(Card, {"actor_id": actor.actor_id}, description=description, published_at=tx.now)
    return _state(tx, actor)


@writes(integrations.WITHDRAW_CARD)
def withdraw(tx: Transaction, _admin: Admin, request: ChangeActor) -> wire.CardState:
    actor = actors.get(tx, request.space_id, request.actor_id)
    tx.delete(Card, actor_id=actor.actor_id)
    return _state(tx, actor)


def _endpoint(tx: Transaction, actor: Actor) -> str:
    return f"{tx.settings.origin}/a2a/{actor.actor_id}"


def _state(tx: Transaction, actor: Actor) -> wire.CardState:
    card = tx.get(Card, actor_id=actor.actor_id)
    return wire.CardState(
        actor_id=actor.actor_id,
        published=card is not None,
        card_url=_endpoint(tx, actor) + CARD_PATH,
        description=(card or actor).description,
        published_at=card.published_at if card else None,
    )


def _new_key() -> str:
    from cryptography.hazmat.primitives.asymmetric import ec
    from jwt.algorithms import ECAlgorithm

    key = ECAlgorithm.to_jwk(ec.generate_private_key(ec.SECP256R1()), as_dict=True)
    return to_json(key | {"kid": clock.new_id("key"), "alg": "ES256", "use": "sig"})
