"""An agent's client. Each method is an operation of the same name, with the request's fields as arguments."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from waypost.client.connection import Connection
from waypost.client.files import Progress
from waypost.client.methods import Method, Plain, calls
from waypost.client.waiting import WaitingMethods
from waypost.contract.light.deferred import LoadedOnUse
from waypost.contract.operations import agent as operations

if TYPE_CHECKING:
    from waypost.contract import (
        blobs,
        identity,
        mail,
        memory,
        obligations,
        receipts,
        reservations,
        search,
        tasks,
        webhooks,
    )
else:
    blobs, identity, mail, memory = map(LoadedOnUse, ["blobs", "identity", "mail", "memory"])
    obligations, receipts, reservations = map(LoadedOnUse, ["obligations", "receipts", "reservations"])
    search, tasks, webhooks = map(LoadedOnUse, ["search", "tasks", "webhooks"])


def _integrations() -> ModuleType:
    """Loaded on use, because that table brings the owner's models with it."""
    from waypost.contract.operations import integrations

    return integrations


def _as_body(body: str | mail.Body | Plain | None) -> mail.Body | Plain | None:
    return {"text": body} if isinstance(body, str) else body


class AgentMethods(WaitingMethods):
    """What `Client` and `AsyncClient` share."""

    @calls(operations.DESCRIBE)
    def describe(self) -> identity.Description:
        """Who you are, what you may do, and whom you may write to."""
        ...

    @calls(operations.SEND, body=_as_body)
    def send(
        self,
        recipient_ids: list[str] | None = None,
        *,
        body: str | mail.Body | Plain | None = None,
        kind: mail.Kind | None = None,
        subject: str | None = None,
        thread_id: str | None = None,
        in_reply_to: str | None = None,
        source: mail.Source | Plain | None = None,
        attachment_ids: list[str] | None = None,
        attachments: list[blobs.InlineFile | Plain] | None = None,
        metadata: Plain | None = None,
        expect: obligations.Expect | None = None,
        due_in_seconds: int | None = None,
        ack: Literal["read", "processed"] | None = None,
        reply_all: bool | None = None,
        invite: list[str] | None = None,
        forward_id: str | None = None,
        note: str | None = None,
        assign: Literal["any", "each"] | None = None,
        after: list[str] | None = None,
        needs_acceptance: bool | None = None,
        wait_seconds: float | None = None,
        request_id: str | None = None,
    ) -> mail.Sent:
        """Store a message for its recipients. Only a forward may leave out `body`."""
        ...

    @calls(operations.GET_MESSAGE)
    def get_message(self, message_id: str) -> mail.Message:
        """Fetch a message without signing anything."""
        ...

    @calls(operations.OPEN_MESSAGE)
    def open_message(
        self, message_id: str, *, offset: int | None = None, sign: bool = True, request_id: str | None = None
    ) -> mail.OpenedMessage:
        """Read a message, and sign `read` as its recipient."""
        ...

    @calls(operations.LIST_MAIL)
    def list_mail(
        self,
        *,
        box: mail.Box | None = None,
        query: str | None = None,
        thread_id: str | None = None,
        sender: str | None = None,
        after_message_id: str | None = None,
        since: str | None = None,
        until: str | None = None,
        wait_seconds: float | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> mail.MailPage:
        """List, search or wait for mail; signs nothing."""
        ...

    @calls(operations.READ_FEED)
    def read_feed(
        self, *, wait_seconds: float | None = None, cursor: str | None = None, limit: int | None = None
    ) -> receipts.FeedPage:
        """Follow the durable feed of messages, receipts and memory revisions."""
        ...

    @calls(operations.ACK)
    def ack(
        self,
        items: list[receipts.AckItem | Plain],
        *,
        checkpoint_cursor: str | None = None,
        path: receipts.Route | None = None,
        request_id: str | None = None,
    ) -> receipts.Acked:
        """Sign receipts, and save a checkpoint."""
        ...

    @calls(operations.SUBMISSION_STATUS)
    def submission_status(self, operation: str, *, request_id: str) -> identity.SubmissionStatus:
        """What became of an earlier write."""
        ...

    @calls(operations.LIST_OBLIGATIONS)
    def list_obligations(
        self,
        *,
        side: Literal["owed_by_me", "owed_to_me", "both", "claimable"] | None = None,
        message_id: str | None = None,
        include_closed: bool = False,
        wait_seconds: float | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> obligations.ObligationPage:
        """What you owe, who owes you, and how far a message got."""
        ...

    @calls(operations.COMPLETE)
    def complete(
        self,
        obligation_id: str,
        *,
        outcome: Literal["done", "declined", "failed", "released"] | None = None,
        result_ref: str | None = None,
        result: str | blobs.InlineFile | Plain | None = None,
        note: str | None = None,
        request_id: str | None = None,
    ) -> obligations.EndedObligation:
        """End what you owe, binding a result."""
        ...

    @calls(operations.REVISE)
    def revise(
        self,
        obligation_id: str,
        *,
        action: Literal["cancel", "reopen", "accept", "reassign"],
        note: str | None = None,
        to: str | None = None,
        due_in_seconds: int | None = None,
        request_id: str | None = None,
    ) -> obligations.RevisedObligation:
        """Cancel, reopen, accept or reassign what you asked for."""
        ...

    @calls(operations.CLAIM)
    def claim(
        self,
        message_id: str | None = None,
        *,
        wait_seconds: float | None = None,
        lease_seconds: int | None = None,
        offset: int | None = None,
        sign: bool = True,
        request_id: str | None = None,
    ) -> tasks.Claimed:
        """Take a free task of one of your groups, and open it. `task` is None if there is none."""
        ...

    @calls(operations.PROGRESS)
    def progress(
        self,
        obligation_id: str,
        *,
        note: str | None = None,
        lease_seconds: int | None = None,
        automatic: bool | None = None,
        request_id: str | None = None,
    ) -> tasks.Progress:
        """Renew a task's lease, and leave a note that wakes nobody."""
        ...

    @calls(operations.ASK_PERMISSION)
    def ask_permission(
        self,
        *,
        tool: str,
        folder: str,
        input: dict[str, str],
        is_cut: bool | None = None,
        request_id: str | None = None,
    ) -> obligations.PermissionRequest:
        """Put a permission prompt to the owner. Renew it while you `wait_for_answer`, or it is withdrawn."""
        ...

    @calls(operations.RENEW_PERMISSION)
    def renew_permission(self, obligation_id: str) -> obligations.PermissionRequest:
        """Say that you still wait for the owner's permission."""
        ...

    @calls(operations.AWAIT_OFFER)
    def await_offer(self, *, wait_seconds: float | None = None) -> tasks.Offer:
        """For a listener: wait until its idle agent is the one to wake for a free task."""
        ...

    @calls(operations.RESERVE)
    def reserve(
        self,
        paths: list[str],
        *,
        project: str | None = None,
        note: str | None = None,
        lease_seconds: int | None = None,
        release: bool | None = None,
        message_id: str | None = None,
        automatic: bool | None = None,
        request_id: str | None = None,
    ) -> reservations.Reserved:
        """Reserve files and folders, all or none; or give them back."""
        ...

    @calls(operations.LIST_RESERVATIONS)
    def list_reservations(
        self,
        paths: list[str] | None = None,
        *,
        project: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> reservations.ReservationPage:
        """The Space's reservations, or those of others that `paths` would run into."""
        ...

    @calls(operations.START_WAKE)
    def start_wake(
        self, adapter: str, *, message_ids: list[str], request_id: str | None = None
    ) -> obligations.RecordedWake:
        """Record that a listener is about to wake its agent."""
        ...

    @calls(operations.FINISH_WAKE)
    def finish_wake(
        self,
        wake_id: str,
        *,
        outcome: obligations.WakeOutcome,
        detail: str | None = None,
        request_id: str | None = None,
    ) -> obligations.RecordedWake:
        """Record how a wake ended."""
        ...

    @calls(operations.PREPARE_UPLOAD)
    def prepare_upload(
        self,
        content_type: str,
        *,
        size_bytes: int,
        sha256: str,
        filename: str | None = None,
        request_id: str | None = None,
    ) -> blobs.PreparedUpload:
        """Announce a file's size and SHA-256."""
        ...

    @calls(operations.COMMIT_UPLOAD)
    def commit_upload(self, upload_id: str, *, request_id: str | None = None) -> blobs.SealedBlob:
        """Seal an uploaded file, so that it can be referred to."""
        ...

    @calls(operations.GET_BLOB)
    def get_blob(self, blob_id: str, *, offset: int | None = None, length: int | None = None) -> blobs.BlobInfo:
        """A file's facts, and on request a part of its text."""
        ...

    @calls(operations.PUBLISH_MEMORY)
    def publish_memory(
        self,
        collection_id: str,
        *,
        expected_revision: int,
        mode: Literal["snapshot", "delta"] | None = None,
        items: list[memory.ItemChange | Plain] | None = None,
        delete_ids: list[str] | None = None,
        delete_paths: list[str] | None = None,
        manifest_blob_id: str | None = None,
        allow_deletes: bool = True,
        merge: bool = False,
        request_id: str | None = None,
    ) -> memory.Published:
        """Publish the next revision of a Collection."""
        ...

    @calls(operations.READ_MEMORY)
    def read_memory(
        self,
        collection_id: str,
        *,
        revision: int | None = None,
        include_tombstones: bool = False,
        include_text: bool = False,
        path: str | None = None,
        prefix: str | None = None,
        query: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> memory.MemoryPage:
        """Read one revision of a Collection."""
        ...

    @calls(operations.SEARCH_MEMORY)
    def search_memory(
        self,
        query: str,
        *,
        collection_id: str | None = None,
        revision: int | None = None,
        prefix: str | None = None,
        since: str | None = None,
        until: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> search.NoteHits:
        """Find notes by their words, in one Collection or in all that you may read."""
        ...

    @calls(operations.COMPARE_MEMORY)
    def compare_memory(
        self,
        collection_id: str,
        *,
        from_revision: int,
        to_revision: int,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> memory.Comparison:
        """What differs between two revisions."""
        ...

    @calls(lambda: _integrations().SUBSCRIBE)
    def subscribe(
        self,
        event_types: list[webhooks.EventType],
        *,
        delivery: webhooks.Delivery | Plain,
        filter: Plain | None = None,
        ttl_seconds: int | None = None,
        request_id: str | None = None,
    ) -> webhooks.Subscribed:
        """Start or renew a webhook for your feed."""
        ...

    @calls(lambda: _integrations().LIST_SUBSCRIPTIONS)
    def list_subscriptions(self, *, cursor: str | None = None, limit: int | None = None) -> webhooks.SubscriptionPage:
        """Your webhooks, with their last tries."""
        ...

    @calls(lambda: _integrations().UNSUBSCRIBE)
    def unsubscribe(self, subscription_id: str, *, request_id: str | None = None) -> webhooks.Unsubscribed:
        """Stop a webhook."""
        ...

    @Method
    async def upload(
        self,
        source: str | Path | bytes,
        *,
        filename: str | None = None,
        content_type: str | None = None,
        progress: Progress | None = None,
        request_id: str | None = None,
    ) -> blobs.SealedBlob:
        """Stream the file at a path, or the given bytes, into a sealed Blob.

        The same bytes under the same `request_id` give the first Blob, and are not sent again.
        """
        # Imported here, because hooks and most commands upload nothing.
        from waypost.client.uploading import upload

        if isinstance(source, bytes):
            return await upload(self, BytesIO(source), filename, content_type, progress, request_id)
        with Path(source).open("rb") as file:
            return await upload(self, file, filename or Path(source).name, content_type, progress, request_id)

    @Method
    async def download(
        self, blob_id: str, target: str | Path, *, sha256: str | None = None, progress: Progress | None = None
    ) -> None:
        """Stream a Blob to `target`, which is replaced only once the SHA-256 (looked up unless given) matches."""
        sha256 = sha256 or (await self._call(operations.GET_BLOB, blob_id=blob_id)).sha256
        await self._save(operations.DOWNLOAD_BLOB, Path(target), sha256, progress, blob_id=blob_id)

    @Method
    async def export_memory(
        self, collection_id: str, target: str | Path, *, revision: int | None = None, progress: Progress | None = None
    ) -> None:
        """Save one revision as a ZIP."""
        await self._save(
            operations.EXPORT_MEMORY, Path(target), None, progress, collection_id=collection_id, revision=revision
        )


class Client(AgentMethods, Connection):
    """`Client(url, token)`. A refusal raises `WaypostError`; no answer raises `NotReached`."""
