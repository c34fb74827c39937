"""The operations that are called with the admin secret or a sign-in."""

from typing import Literal

from waypost.contract import blobs, memory, search
from waypost.contract.operations.operation import Input, Operation, Output, Role
from waypost.contract.owner import (
    actors,
    collections,
    inbox,
    inspection,
    overview,
    privacy,
    provisioning,
    removing,
    sharing,
    teams,
)


def owner_operation(
    name: str,
    role: Role,
    summary: str,
    request: type[Input],
    result: type[Output],
    *routes: str,
    transfer: Literal["blob", "zip"] | None = None,
    spaceless: bool = False,
) -> Operation[Input, Output]:
    """In a route, `S/` stands for the Space's path."""
    full_routes = tuple(route.replace(" S/", " /admin/v0/spaces/{space_id}/") for route in routes)
    return Operation(
        name, role, summary, request, result, full_routes, transfer=transfer, for_owner=True, spaceless=spaceless
    )


# fmt: off
CREATE_SPACE = owner_operation(
    "space.create", "admin", "Create a Space", provisioning.CreateSpace, provisioning.Space, "POST /admin/v0/spaces")
LIST_SPACES = owner_operation(
    "space.list", "member", "List your Spaces, oldest first",
    provisioning.ListSpaces, provisioning.SpacePage, "GET /admin/v0/spaces", spaceless=True)
EDIT_SPACE = owner_operation(
    "space.edit", "owner", "Rename or describe a Space",
    provisioning.Edit, provisioning.Space, "PATCH /admin/v0/spaces/{space_id}")
REMOVE_SPACE = owner_operation(
    "space.remove", "admin", "Remove a Space for good, with all that is in it",
    removing.RemoveSpace, removing.Removed, "POST S/remove")
CREATE_ACTOR = owner_operation(
    "actor.create", "owner", "Create an Actor", provisioning.CreateActor, provisioning.Actor, "POST S/actors")
CREATE_AGENT = owner_operation(
    "agent.create", "owner", "Create an agent with its Consumer and token",
    provisioning.CreateAgent, provisioning.CreatedAgent, "POST S/agents")
EDIT_ACTOR = owner_operation(
    "actor.edit", "owner", "Rename or describe an Actor; its handle stays",
    provisioning.EditActor, provisioning.Actor, "PATCH S/actors/{actor_id}")
DISABLE_ACTOR = owner_operation(
    "actor.disable", "owner", "Refuse an Actor's calls; its history stays",
    provisioning.ChangeActor, provisioning.ActorSwitch, "POST S/actors/{actor_id}/disable")
ENABLE_ACTOR = owner_operation(
    "actor.enable", "owner", "Accept a disabled Actor's calls again",
    provisioning.ChangeActor, provisioning.ActorSwitch, "POST S/actors/{actor_id}/enable")
RETIRE_ACTOR = owner_operation(
    "actor.retire", "owner", "Disable an Actor for good, hide it and free its handle; its history stays",
    removing.RetireActor, removing.RetiredActor, "POST S/actors/{actor_id}/retire")
CREATE_CONSUMER = owner_operation(
    "consumer.create", "owner", "Create a reading identity for an Actor",
    provisioning.CreateConsumer, provisioning.Consumer, "POST S/consumers")
CREATE_COLLECTION = owner_operation(
    "collection.create", "owner", "Create a memory Collection",
    provisioning.CreateCollection, provisioning.Collection, "POST S/collections")
EDIT_COLLECTION = owner_operation(
    "collection.edit", "owner", "Rename or describe a Collection",
    provisioning.EditCollection, provisioning.Collection, "PATCH S/collections/{collection_id}")
REMOVE_COLLECTION = owner_operation(
    "collection.remove", "owner", "Remove a Collection for good, with all its revisions",
    removing.RemoveCollection, removing.Removed, "POST S/collections/{collection_id}/remove")
SHARE_COLLECTION = owner_operation(
    "collection.share", "owner", "Let Actors or groups read a Collection, or read and write it",
    sharing.ShareCollection, sharing.ChangedShares, "POST S/collections/{collection_id}/share")
UNSHARE_COLLECTION = owner_operation(
    "collection.unshare", "owner", "Take back a Collection's shares; its notes stay",
    sharing.ChangeShares, sharing.ChangedShares, "POST S/collections/{collection_id}/unshare")
ISSUE_TOKEN = owner_operation(
    "token.issue", "owner", "Issue a token, shown once",
    provisioning.IssueToken, provisioning.IssuedToken, "POST S/tokens")
REVOKE_TOKEN = owner_operation(
    "token.revoke", "owner", "Revoke a token", provisioning.RevokeToken, provisioning.Revoked,
    "DELETE /admin/v0/tokens/{token_id}", "DELETE S/tokens/{token_id}")
ROTATE_TOKEN = owner_operation(
    "token.rotate", "owner", "Replace a token with a new one",
    provisioning.RotateToken, provisioning.IssuedToken, "POST /admin/v0/tokens/{token_id}/rotate")
LABEL_TOKEN = owner_operation(
    "token.label", "owner", "Note where a token is used",
    provisioning.LabelToken, provisioning.LabelledToken, "PUT /admin/v0/tokens/{token_id}/label")
FIND_TOKEN = owner_operation(
    "token.find", "owner", "Find a token by its value, in any Space that you own",
    provisioning.FindToken, provisioning.FoundToken, "POST /admin/v0/token-lookups", spaceless=True)
GET_PRIMARY_ASSISTANT = owner_operation(
    "primary_assistant.get", "owner", "The suggested default recipient for new tokens",
    provisioning.InSpace, provisioning.PrimaryAssistant, "GET S/primary-assistant")
SET_PRIMARY_ASSISTANT = owner_operation(
    "primary_assistant.set", "owner", "Choose the suggested default recipient; it grants nothing",
    provisioning.SetPrimaryAssistant, provisioning.PrimaryAssistant, "PUT S/primary-assistant")
CREATE_GROUP = owner_operation(
    "group.create", "owner", "Create a group", teams.CreateGroup, teams.ChangedGroup, "POST S/groups")
LIST_GROUPS = owner_operation(
    "group.list", "member", "List groups with their members", provisioning.InSpace, teams.Groups, "GET S/groups")
CHANGE_GROUP = owner_operation(
    "group.change", "owner", "Add and remove a group's members; a new one can read its earlier mail",
    teams.ChangeMembers, teams.ChangedGroup, "POST S/groups/{group_id}/members")
REMOVE_GROUP = owner_operation(
    "group.remove", "owner", "Remove a group; its mail stays",
    teams.NameGroup, teams.RemovedGroup, "DELETE S/groups/{group_id}")
BOARD = owner_operation(
    "task.board", "member", "A Space's tasks by how far they are, and its reservations",
    teams.GetBoard, teams.Board, "POST S/tasks")
ADD_THREAD_MEMBER = owner_operation(
    "thread.add_member", "owner", "Let an Actor post in a thread",
    provisioning.AddThreadMember, provisioning.ThreadMember, "POST S/threads/{thread_id}/members")
MOVE_BACKLOG = owner_operation(
    "backlog.move", "owner", "Hand an Actor's unread and owed mail to a successor",
    provisioning.MoveBacklog, provisioning.MovedBacklog, "POST S/actors/{actor_id}/backlog/move")
ERASE = owner_operation(
    "erase", "owner", "Erase the content of messages, files or wakes",
    provisioning.Erase, provisioning.Erased, "POST S/erase")
PREVIEW_ERASURE = owner_operation(
    "erase.preview", "owner", "What erasing some ids, or all that a search finds, would take",
    removing.PreviewErasure, removing.ErasurePreview, "POST S/erase/preview")
SET_PASSWORD = owner_operation(
    "password.set", "admin", "Set or remove the admin's password, which ends the admin's sign-ins",
    provisioning.SetPassword, provisioning.PasswordState, "PUT /admin/v0/password")
CREATE_SIGN_IN_LINK = owner_operation(
    "sign_in_link.create", "member", "A link that signs you in once, within five minutes",
    provisioning.CreateSignInLink, provisioning.SignInLink, "POST /admin/v0/sign-in-links", spaceless=True)

INSPECT = owner_operation(
    "inspect", "owner", "List records of one kind, newest first",
    inspection.Inspect, inspection.Inspection, "POST S/inspect")
OVERVIEW = owner_operation(
    "overview", "owner", "A Space's figures", overview.GetOverview, overview.Overview, "GET S/overview")
INBOX_COUNTS = owner_operation(
    "inbox.counts", "member", "How much is new, needs the owner, or waits on others",
    provisioning.InSpace, inbox.InboxCounts, "GET S/inbox-counts")
MARK_SEEN = owner_operation(
    "inbox.mark_seen", "member", "Clear the private `new` mark of the owner's mail; it signs nothing",
    inbox.MarkSeen, inbox.InboxCounts, "POST S/seen")
LIST_ACTORS = owner_operation(
    "actor.list", "owner", "List Actors by handle", actors.ListActors, actors.ActorPage, "GET S/actors")
DIRECTORY = owner_operation(
    "directory", "member", "The names of up to 2,000 Actors, by handle",
    provisioning.InSpace, actors.Directory, "GET S/directory")
GET_ACTOR = owner_operation(
    "actor.get", "owner", "An Actor, with its Consumers, Collections and live tokens",
    actors.GetActor, actors.ActorDetail, "GET S/actors/{actor_id}")
LIST_CONSUMERS = owner_operation(
    "consumer.list", "owner", "List Consumers with their progress",
    actors.ListConsumers, actors.ConsumerPage, "GET S/consumers")
INSPECT_MESSAGE = owner_operation(
    "message.inspect", "member", "A message, with attachments, obligations, receipts and wakes",
    inspection.InspectMessage, inspection.MessageDetail, "GET S/messages/{message_id}")
INSPECT_SUBMISSION = owner_operation(
    "submission.inspect", "owner", "A submission, with its result or error",
    inspection.InspectSubmission, inspection.SubmissionDetail, "GET S/submissions/{submission_id}")
PREVIEW_BLOB = owner_operation(
    "blob.preview", "member", "A file's facts, and the start of its text",
    inspection.PreviewBlob, inspection.BlobPreview, "GET S/blobs/{blob_id}")
INSPECT_BLOB = owner_operation(
    "blob.inspect", "member", "Download a file",
    inspection.InspectBlob, blobs.Attachment, "GET S/blobs/{blob_id}/content", transfer="blob")
GET_COLLECTION = owner_operation(
    "collection.get", "owner", "A Collection, whom it is shared with, and whose tokens can't use it",
    collections.NameCollection, sharing.SharedCollection, "GET S/collections/{collection_id}/shares")
LIST_COLLECTIONS = owner_operation(
    "collection.list", "member", "The Collections that you may read, newest first",
    sharing.ListCollections, sharing.CollectionPage, "GET S/collections")
LIST_REVISIONS = owner_operation(
    "collection.revisions", "member", "A Collection's revisions, newest first",
    collections.ListRevisions, collections.RevisionPage, "GET S/collections/{collection_id}/revisions")
INSPECT_REVISION = owner_operation(
    "collection.read", "member", "Read one revision of a Collection",
    collections.InspectRevision, memory.MemoryPage, "POST S/collections/{collection_id}/read")
SEARCH_NOTES = owner_operation(
    "collection.search", "member", "Find notes by their words, in one Collection or in all",
    collections.SearchNotes, search.NoteHits, "POST S/collections/search")
INSPECT_COMPARISON = owner_operation(
    "collection.compare", "member", "What differs between two revisions",
    collections.InspectComparison, memory.Comparison, "POST S/collections/{collection_id}/compare")
INSPECT_EXPORT = owner_operation(
    "collection.export", "member", "Download one revision as a ZIP",
    collections.InspectExport, memory.Export, "GET S/collections/{collection_id}/export", transfer="zip")

GET_POLICY = owner_operation(
    "privacy.get", "owner", "The Space's privacy policy", provisioning.InSpace, privacy.Policy, "GET S/privacy")
SET_POLICY = owner_operation(
    "privacy.set", "owner", "Replace the Space's privacy policy",
    privacy.SetPolicy, privacy.PolicyUpdate, "PUT S/privacy")
PREVIEW_POLICY = owner_operation(
    "privacy.preview", "owner", "What the rules would do to a text",
    privacy.PreviewPolicy, privacy.Preview, "POST S/privacy/preview")
LIST_PRIVACY_EVENTS = owner_operation(
    "privacy.audit", "owner", "What the rules redacted or blocked, never the matched text",
    privacy.ListPrivacyEvents, privacy.PrivacyAudit, "GET S/privacy/audit")
# fmt: on
