"""The Apprise addresses at which the owner is told of new mail."""

from typing import Annotated, Literal

from pydantic import Field

from waypost.contract.fields import Id, Label, Model, Timestamp, at_most_bytes
from waypost.contract.owner.provisioning import ChangeSpace

# How often mail that isn't urgent is told of.
Batch = Literal["hourly", "daily", "never"]
Language = Literal["en", "zh"]
Fault = Literal["unreachable", "timeout", "certificate", "sign_in", "not_found", "busy", "broken", "refused"]
# How long a service has to accept a notification.
SEND_SECONDS = 30


class AddChannel(ChangeSpace):
    url: Annotated[str, at_most_bytes(4096)] = Field(repr=False)
    # To tell it from the others. Left out, it is the service's name.
    label: Label | None = None
    batch: Batch = "hourly"
    include_subject: bool = False
    language: Language = "en"


class NameChannel(ChangeSpace):
    channel_id: Id


class ChangeChannel(NameChannel):
    label: Label | None = None
    batch: Batch | None = None
    include_subject: bool | None = None
    language: Language | None = None


class Channel(Model):
    channel_id: str
    # The address holds a password or serves as one, so it is never given back.
    label: str
    batch: Batch
    include_subject: bool
    language: Language
    last_try_at: Timestamp | None
    # Failed tries since the last that the service accepted.
    failures: int
    # Why the last try failed. Until `held_until`, what is due waits.
    fault: Fault | None
    held_until: Timestamp
    created_at: Timestamp


class Channels(Model):
    channels: list[Channel]


class ChannelTest(Model):
    channel_id: str
    accepted: bool
    fault: Fault | None = None
