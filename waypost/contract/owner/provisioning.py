"""Creating and controlling Spaces, Actors, Consumers, Collections and tokens."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from waypost.contract import limits
from waypost.contract.fields import (
    ActorKind,
    CollectionName,
    Count,
    Id,
    ItemType,
    Label,
    Line,
    Model,
    Paged,
    Request,
    Retryable,
    Scope,
    Timestamp,
    at_most_items,
)
from waypost.contract.identity import CollectionNames, Grants, Ids
from waypost.contract.reservations import Path

Preset = Literal["report", "assistant", "teammate"]
View = Literal["inbox", "space_log"]
Expiry = Annotated[AwareDatetime, Field(strict=False)]
Scopes = Annotated[list[Scope], Field(min_length=1), at_most_items(limits.MAX_LIST_ITEMS)]

_MAIL_SCOPES: list[Scope] = ["message.send", "message.read", "receipt.write", "blob.write"]
# A teammate may write to everyone; the others, to the owner alone.
PRESET_SCOPES: dict[Preset, list[Scope]] = {
    "report": ["message.send"],
    "assistant": _MAIL_SCOPES,
    "teammate": [*_MAIL_SCOPES, "memory.read", "memory.write"],
}
MEMORY_SCOPES: list[Scope] = ["memory.read", "memory.write", "blob.write"]


class InSpace(Request):
    space_id: Id


class ChangeSpace(InSpace, Retryable):
    pass


class NewName(Request):
    display_name: Label
    # A name that is taken gets a number, as in "Notes (2)". With this it is refused instead.
    exact_name: bool = False


class Edit(ChangeSpace):
    """What is left out stays as it is. An empty description removes it."""

    display_name: Label | None = None
    description: Line | None = None


class CreateSpace(Retryable, NewName):
    pass


class Space(Model):
    space_id: str
    display_name: str
    description: str | None = None
    source_uri: str
    default_actor_id: str
    default_consumer_id: str
    created_at: Timestamp


class ListSpaces(Paged):
    pass


class SpacePage(Model):
    spaces: list[Space]
    next_cursor: str | None
    has_more: bool


class NewActor(ChangeSpace, NewName):
    handle: Label | None = None
    description: Line = ""


class CreateActor(NewActor):
    kind: Literal["user", "agent", "client"]


class ActorName(Model):
    actor_id: str
    handle: str
    display_name: str
    kind: ActorKind
    disabled: bool
    retired_at: Timestamp | None = None


class Actor(ActorName):
    space_id: str
    description: str
    created_at: Timestamp


class ChangeActor(ChangeSpace):
    actor_id: Id


class EditActor(Edit):
    actor_id: Id


class ActorSwitch(Model):
    actor_id: str
    disabled: bool


class FeedFilter(Request):
    """An empty list lets everything through."""

    producer_ids: Ids = []
    thread_ids: Ids = []
    item_types: Annotated[list[ItemType], at_most_items(limits.MAX_LIST_ITEMS)] = []
    collection_ids: CollectionNames = []


class CreateConsumer(ChangeActor):
    view: View
    filter: FeedFilter | None = None


class Consumer(Model):
    space_id: str
    consumer_id: str
    actor_id: str
    view: View
    view_revision: int = 1
    filter: FeedFilter
    disabled: bool
    created_at: Timestamp


class CreateCollection(ChangeSpace, NewName):
    source_actor_id: Id
    scope: Label


class EditCollection(Edit):
    collection_id: CollectionName


class Collection(Model):
    space_id: str
    collection_id: str
    source_actor_id: str
    scope: str
    display_name: str
    description: str | None = None
    current_revision: int
    created_at: Timestamp


class IssueToken(ChangeActor):
    consumer_id: Id
    scopes: Scopes
    # Says where it is used, to tell it from the Actor's other tokens.
    label: Label | None = None
    resource_grants: Grants | None = None
    expires_at: Expiry | None = None
    default_recipient_id: Id | None = None


class IssuedToken(Model):
    """`token` is given once. It is stored nowhere, so a replay has none."""

    token_id: str
    token: str | None = Field(repr=False)
    token_available: bool


class CreateAgent(NewActor):
    preset: Preset = "report"
    memory: bool = False
    # Whether a `teammate` joins the team. No other preset does.
    team: bool = True


class CreatedAgent(IssuedToken):
    actor_id: str
    handle: str
    consumer_id: str
    collection_id: str | None


class RevokeToken(Retryable):
    token_id: Id
    space_id: Id | None = None


class Revoked(Model):
    token_id: str
    revoked: bool = True


class RotateToken(RevokeToken):
    # Without a preset the rights stay the same. With one they are the preset's, and memory only if `memory` is set.
    preset: Preset | None = None
    memory: bool = False
    # In place of a preset: each of these that is given replaces the old token's.
    scopes: Scopes | None = None
    resource_grants: Grants | None = None
    default_recipient_id: Id | None = None
    # The old token lasts until the new one's first call, so that an agent on another machine is not locked out.
    keep_until_used: bool = False


class LabelToken(RevokeToken):
    # Left out, it removes the label.
    label: Label | None = None


class LabelledToken(Model):
    token_id: str
    label: str | None


class FindToken(Request):
    # The token's value. It may stand in other text, such as a header or a line of a log.
    token: Line = Field(repr=False)


class FoundToken(Model):
    token_id: str
    space_id: str
    actor_id: str


class SetPrimaryAssistant(ChangeSpace):
    expected_revision: Count
    actor_id: Id | None = None


class PrimaryAssistant(Model):
    space_id: str
    revision: int
    primary_assistant: ActorName | None


class AddThreadMember(ChangeActor):
    thread_id: Id
    include_history: bool = False


class ThreadMember(Model):
    thread_id: str
    actor_id: str
    include_history: bool


class MoveBacklog(ChangeActor):
    to_actor_id: Id


class MovedBacklog(Model):
    actor_id: str
    to_actor_id: str
    moved: int
    move_id: str | None = None


class Erase(ChangeSpace):
    # Of messages, files and wakes, in any mix. If one is unknown, nothing is erased.
    ids: Ids = []
    message_id: Id | None = None
    blob_id: Id | None = None
    wake_id: Id | None = None
    # Ends the reservations of this path, with their notes. The path itself may be the secret, so it is not audited.
    reserved_path: Path | None = Field(default=None, repr=False)
    # Also the path of each memory item that holds an erased file. One that a privacy rule matches goes in any case.
    with_paths: bool = False
    reason: Annotated[Line, Field(pattern=r"\S")]


class HoldingBackup(Model):
    # For anyone but the admin, only the file's name, and no host.
    path: str
    host: str | None
    made_at: Timestamp
    is_finished: bool


class Erased(Model):
    message_ids: list[str]
    blob_ids: list[str]
    wake_ids: list[str] = []
    # False while a backup that is under way, or an outage, keeps it there. The server finishes by itself.
    is_off_disk: bool = False
    # Those that Waypost made while it was in the store, unless their file is known to be gone.
    backups: list[HoldingBackup] = []
    # The originals of redacted files, which stay because other mail or memory refers to them.
    kept_blob_ids: list[str] = []
    # The links that some of it has crossed, or waits to cross. The other server's copy stays.
    link_names: list[str] = []
    # What is related and was left, each as a sentence. `note` repeats them.
    stays: list[str] = []
    note: str

    def add(self, later: "Erased") -> None:
        """Make this the answer to both erasures."""
        for name in ("message_ids", "blob_ids", "wake_ids", "kept_blob_ids", "link_names", "stays"):
            setattr(self, name, list(dict.fromkeys([*getattr(self, name), *getattr(later, name)])))
        self.backups += [backup for backup in later.backups if backup not in self.backups]
        left_out = [sentence for sentence in self.stays if later.note and sentence not in later.note]
        self.is_off_disk, self.note = later.is_off_disk, " ".join([*left_out, later.note])


class SetPassword(Request):
    # Left out, it removes the password.
    password: Annotated[str, Field(min_length=8, max_length=1024)] | None = Field(default=None, repr=False)


class PasswordState(Model):
    password_set: bool


class CreateSignInLink(Request):
    pass


class SignInLink(Model):
    url: str = Field(repr=False)
    expires_at: Timestamp
