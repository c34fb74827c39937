"""An agent's client. Each method is an operation of the same name, with the request's fields as arguments."""

import hashlib
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

from waypost.client.connection import Connection
from waypost.client.files import Progress, read_chunks
from waypost.contract import blobs, identity, limits, mail, memory, obligations, receipts
from waypost.contract.errors import too_large
from waypost.contract.fields import Metadata
from waypost.contract.operations import agent as operations

if TYPE_CHECKING:
    from waypost.contract import webhooks

# A part of a request may be its model, or the same thing as plain data.
Plain = dict[str, Any]


def _integrations() -> ModuleType:
    """Loaded on use, because that table brings the owner's models with it."""
    from waypost.contract.operations import integrations

    return integrations


class Client(Connection):
    """`Client(url, token)`. A refusal raises `WaypostError`; no answer raises `NotReached`."""

    def describe(self) -> identity.Description:
        """Who you are, what you may do, and whom you may write to."""
        return self._forward(operations.DESCRIBE, locals())

    def send(
        self,
        recipient_ids: list[str] | None = None,
        *,
        body: str | mail.Body | Plain,
        kind: mail.Kind | None = None,
        subject: str | None = None,
        thread_id: str | None = None,
        in_reply_to: str | None = None,
        source: mail.Source | Plain | None = None,
        attachment_ids: list[str] | None = None,
        attachments: list[blobs.InlineFile | Plain] | None = None,
        metadata: Metadata | None = None,
        expect: obligations.Expect | None = None,
        due_in_seconds: int | None = None,
        ack: Literal["read", "processed"] | None = None,
        request_id: str | None = None,
    ) -> mail.Sent:
        """Store a message for its recipients."""
        if isinstance(body, str):
            body = {"text": body}
        return self._forward(operations.SEND, locals())

    def get_message(self, message_id: str) -> mail.Message:
        """Fetch a message without signing anything."""
        return self._forward(operations.GET_MESSAGE, locals())

    def open_message(
        self, message_id: str, *, offset: int | None = None, request_id: str | None = None
    ) -> mail.OpenedMessage:
        """Read a message, and sign `read` as its recipient."""
        return self._forward(operations.OPEN_MESSAGE, locals())

    def list_mail(
        self,
        *,
        box: mail.Box | None = None,
        query: str | None = None,
        thread_id: str | None = None,
        sender: str | None = None,
        after_message_id: str | None = None,
        wait_seconds: float | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> mail.MailPage:
        """List, search or wait for mail; signs nothing."""
        return self._forward(operations.LIST_MAIL, locals())

    def read_feed(
        self, *, wait_seconds: float | None = None, cursor: str | None = None, limit: int | None = None
    ) -> receipts.FeedPage:
        """Follow the durable feed of messages, receipts and memory revisions."""
        return self._forward(operations.READ_FEED, locals())

    def ack(
        self,
        items: list[receipts.AckItem | Plain],
        *,
        checkpoint_cursor: str | None = None,
        path: receipts.Route | None = None,
        request_id: str | None = None,
    ) -> receipts.Acked:
        """Sign receipts, and save a checkpoint."""
        return self._forward(operations.ACK, locals())

    def submission_status(self, operation: str, *, request_id: str) -> identity.SubmissionStatus:
        """What became of an earlier write."""
        return self._forward(operations.SUBMISSION_STATUS, locals())

    def list_obligations(
        self,
        *,
        side: Literal["owed_by_me", "owed_to_me", "both"] | None = None,
        message_id: str | None = None,
        include_closed: bool = False,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> obligations.ObligationPage:
        """What you owe, who owes you, and how far a message got."""
        return self._forward(operations.LIST_OBLIGATIONS, locals())

    def complete(
        self,
        obligation_id: str,
        *,
        outcome: Literal["done", "declined", "failed"] | None = None,
        result_ref: str | None = None,
        result: blobs.InlineFile | Plain | None = None,
        note: str | None = None,
        request_id: str | None = None,
    ) -> obligations.EndedObligation:
        """End what you owe, binding a result."""
        return self._forward(operations.COMPLETE, locals())

    def revise(
        self,
        obligation_id: str,
        *,
        action: Literal["cancel", "reopen"],
        note: str,
        due_in_seconds: int | None = None,
        request_id: str | None = None,
    ) -> obligations.RevisedObligation:
        """Cancel or reopen what you asked for."""
        return self._forward(operations.REVISE, locals())

    def start_wake(
        self, adapter: str, *, message_ids: list[str], request_id: str | None = None
    ) -> obligations.RecordedWake:
        """Record that a listener is about to wake its agent."""
        return self._forward(operations.START_WAKE, locals())

    def finish_wake(
        self,
        wake_id: str,
        *,
        outcome: obligations.WakeOutcome,
        detail: str | None = None,
        request_id: str | None = None,
    ) -> obligations.RecordedWake:
        """Record how a wake ended."""
        return self._forward(operations.FINISH_WAKE, locals())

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
        return self._forward(operations.PREPARE_UPLOAD, locals())

    def commit_upload(self, upload_id: str, *, request_id: str | None = None) -> blobs.SealedBlob:
        """Seal an uploaded file, so that it can be referred to."""
        return self._forward(operations.COMMIT_UPLOAD, locals())

    def get_blob(self, blob_id: str, *, offset: int | None = None) -> blobs.BlobInfo:
        """A file's facts, and on request a part of its text."""
        return self._forward(operations.GET_BLOB, locals())

    def publish_memory(
        self,
        collection_id: str,
        *,
        expected_revision: int,
        mode: Literal["snapshot", "delta"] | None = None,
        items: list[memory.ItemChange | Plain] | None = None,
        delete_ids: list[str] | None = None,
        manifest_blob_id: str | None = None,
        allow_deletes: bool = True,
        request_id: str | None = None,
    ) -> memory.Published:
        """Publish the next revision of a Collection."""
        return self._forward(operations.PUBLISH_MEMORY, locals())

    def read_memory(
        self,
        collection_id: str,
        *,
        revision: int | None = None,
        include_tombstones: bool = False,
        include_text: bool = False,
        path: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
    ) -> memory.MemoryPage:
        """Read one revision of a Collection."""
        return self._forward(operations.READ_MEMORY, locals())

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
        return self._forward(operations.COMPARE_MEMORY, locals())

    def subscribe(
        self,
        event_types: "list[webhooks.EventType]",
        *,
        delivery: "webhooks.Delivery | Plain",
        filter: Plain | None = None,
        ttl_seconds: int | None = None,
        request_id: str | None = None,
    ) -> "webhooks.Subscribed":
        """Start or renew a webhook for your feed."""
        return self._forward(_integrations().SUBSCRIBE, locals())

    def list_subscriptions(self, *, cursor: str | None = None, limit: int | None = None) -> "webhooks.SubscriptionPage":
        """Your webhooks, with their last tries."""
        return self._forward(_integrations().LIST_SUBSCRIPTIONS, locals())

    def unsubscribe(self, subscription_id: str, *, request_id: str | None = None) -> "webhooks.Unsubscribed":
        """Stop a webhook."""
        return self._forward(_integrations().UNSUBSCRIBE, locals())

    def upload(
        self,
        source: str | Path | bytes,
        *,
        filename: str | None = None,
        content_type: str | None = None,
        progress: Progress | None = None,
    ) -> blobs.SealedBlob:
        """Stream the file at a path, or the given bytes, into a sealed Blob."""
        if isinstance(source, bytes):
            return self._upload(BytesIO(source), filename, content_type, progress)
        with Path(source).open("rb") as file:
            return self._upload(file, filename or Path(source).name, content_type, progress)

    def download(
        self, blob_id: str, target: str | Path, *, sha256: str | None = None, progress: Progress | None = None
    ) -> None:
        """Stream a Blob to `target`, which is replaced only once the SHA-256 (looked up unless given) matches."""
        sha256 = sha256 or self.get_blob(blob_id).sha256
        self._save(operations.DOWNLOAD_BLOB, Path(target), sha256, progress, blob_id=blob_id)

    def export_memory(
        self, collection_id: str, target: str | Path, *, revision: int | None = None, progress: Progress | None = None
    ) -> None:
        """Save one revision as a ZIP."""
        self._save(
            operations.EXPORT_MEMORY, Path(target), None, progress, collection_id=collection_id, revision=revision
        )

    def _upload(
        self, file: BinaryIO, filename: str | None, content_type: str | None, progress: Progress | None
    ) -> blobs.SealedBlob:
        size = file.seek(0, 2)
        if size > limits.MAX_BLOB_BYTES:
            raise too_large(filename or "The file", limits.MAX_BLOB_BYTES, "bytes")
        digest = hashlib.sha256()
        for chunk in read_chunks(file, size, None):
            digest.update(chunk)
        content_type = content_type or blobs.guess_content_type(filename or "")
        upload = self.prepare_upload(content_type, size_bytes=size, sha256=digest.hexdigest(), filename=filename)
        headers = {name.lower(): value for name, value in upload.required_headers.items()}
        # The bytes go to our own address, not to `upload_url`: that may be out of reach, and the token goes with them.
        self._put(
            operations.PUT_UPLOAD,
            lambda: read_chunks(file, size, progress),
            headers | {"content-length": str(size)},
            upload_id=upload.upload_id,
        )
        return self.commit_upload(upload.upload_id)
