"""The owner's answer to an OAuth client that asks for access."""

from typing import Self

from pydantic import Field, model_validator

from waypost.contract.errors import invalid
from waypost.contract.fields import Id, Label, Model, Request, Timestamp
from waypost.contract.owner.provisioning import Preset


class NameGrant(Request):
    grant_id: Id


class App(Model):
    # The client's own word. Only the redirect host says who gets the access.
    client_name: str
    redirect_host: str


class AccessRequest(App):
    grant_id: str
    # Where its metadata document is published, if it has one. That host vouches for the name.
    document_host: str | None = None
    expires_at: Timestamp


class Consent(NameGrant):
    space_id: Id
    # The agent that the client is to act as, or the name of a new one.
    actor_id: Id | None = None
    display_name: Label | None = None
    preset: Preset = "report"

    @model_validator(mode="after")
    def _names_one_agent(self) -> Self:
        if (self.actor_id is None) == (self.display_name is None):
            raise invalid("Give exactly one of `actor_id` and `display_name`.").because("pick_or_name")
        return self


class Decision(Model):
    client_id: str
    actor_id: str | None = None
    # Where to send the owner's browser. After consent it holds the code.
    redirect_url: str = Field(repr=False)
