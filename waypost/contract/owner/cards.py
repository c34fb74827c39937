"""Publishing an Actor's A2A Agent Card."""

from waypost.contract.fields import Line, Model, Timestamp
from waypost.contract.owner.provisioning import ChangeActor


class PublishCard(ChangeActor):
    # What the card says that the agent does. Left out, it is the Actor's own description.
    description: Line | None = None


class CardState(Model):
    actor_id: str
    published: bool
    card_url: str
    description: str
    published_at: Timestamp | None
