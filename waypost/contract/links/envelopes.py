"""What two linked servers say to each other. Each envelope is sealed, and the bytes of its files follow it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from waypost.contract import limits
from waypost.contract.fields import ContentType, Count, Filename, Id, Model, Sha256
from waypost.contract.receipts import Route

# POST takes one sealed envelope, and answers with another.
EXCHANGE_PATH = "/v0/link"
MAX_ENVELOPE_BYTES = 8 << 20
MAX_BATCH_PARCELS = 200
MAX_REASON_CHARACTERS = 1000
MAX_HOLD_SECONDS = 600
WAIT_SECONDS = 25

_STORABLE = Field(pattern=r"^[^\x00]*$")


class File(Model):
    size_bytes: Annotated[int, Field(ge=0, le=limits.MAX_BLOB_BYTES)]
    sha256: Sha256
    content_type: ContentType
    filename: Annotated[Filename, _STORABLE] | None = None


class Carried(Model):
    parcel_id: Id
    # None for a parcel that says nothing, and only keeps its place in the queue.
    kind: Id | None = None
    body: dict[str, Any] = {}
    # A result's file comes beside its message's attachments.
    files: Annotated[list[File], Field(max_length=limits.MAX_MESSAGE_ATTACHMENTS + 1)] = []


class Place(Model):
    """Where in the sender's queue a batch begins. Its answer repeats this."""

    round_id: Id
    # The parcel before the batch's first. Without that one the batch is not taken, which keeps the order.
    after_number: Count
    after_id: Id | None


class Batch(Model):
    place: Place
    parcels: Annotated[list[Carried], Field(max_length=MAX_BATCH_PARCELS)] = []

    @property
    def files(self) -> list[File]:
        return [file for parcel in self.parcels for file in parcel.files]


class Refused(Model):
    code: Id
    reason: Annotated[str, Field(max_length=MAX_REASON_CHARACTERS), _STORABLE]


class Outcome(Model):
    parcel_id: Id
    # The way by which it first came.
    path: Route
    refused: Refused | None = None


class Answer(Model):
    place: Place
    # Of the batch's first parcels, or of all.
    outcomes: Annotated[list[Outcome], Field(max_length=MAX_BATCH_PARCELS)] = []
    # Whether the parcel before the batch never came, or was lost in a restore; and then the last that did come.
    has_gap: bool = False
    last_id: Id | None = None
    # If the rest must wait.
    hold_seconds: Annotated[float, Field(ge=0, le=MAX_HOLD_SECONDS)] = 0


class Envelope(Model):
    envelope_id: Id
    # Sealed with the rest, so that a relay can't pass off what it carried as a direct call.
    path: Route
    # In the answer to a direct call: the id of the call's envelope.
    in_reply_to: Id | None = None
    # The code's secret, until the link is made.
    secret: Id | None = Field(default=None, repr=False)
    # The sender's Actor on its relay.
    on_relay: Id | None = None
    batch: Batch | None = None
    answer: Answer | None = None
    # Whether it asks for the other side's parcels. A direct call then waits that long for some.
    collects: bool = False
    wait_seconds: Annotated[float, Field(ge=0, le=WAIT_SECONDS)] = 0
    ending: Literal["removed_by_peer", "code_refused"] | None = None
