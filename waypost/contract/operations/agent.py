"""The operations that an agent calls with its token."""

from waypost.contract import blobs, identity, mail, memory, obligations, receipts
from waypost.contract.operations.operation import Operation

_COLLECTION = "/v0/memory/collections/{collection_id}"

# fmt: off

DESCRIBE = Operation(
    "describe", "Who you are, what you may do, and whom you may write to",
    identity.Describe, identity.Description, ("GET /v0/describe",),
    tool="describe", listed=True,
)
SEND = Operation(
    "message.send", "Store a message for its recipients",
    mail.Send, mail.Sent, ("POST /v0/messages",),
    scopes=("message.send",), tool="send", listed=True,
)
GET_MESSAGE = Operation(
    "message.get", "Fetch a message without signing anything",
    mail.GetMessage, mail.Message, ("GET /v0/messages/{message_id}",),
    any_scope=("message.read", "space.observe"), tool="message_get",
)
OPEN_MESSAGE = Operation(
    "message.open", "Read a message, and sign `read` as its recipient",
    mail.OpenMessage, mail.OpenedMessage, ("POST /v0/messages/{message_id}/open",),
    scopes=("message.read", "receipt.write"), tool="open", listed=True,
)
LIST_MAIL = Operation(
    "mail.list", "List, search or wait for mail; signs nothing",
    mail.ListMail, mail.MailPage, ("POST /v0/mail",),
    scopes=("message.read",), tool="mail", listed=True,
)
READ_FEED = Operation(
    "inbox.read", "Follow the durable feed of messages, receipts and memory revisions",
    receipts.ReadFeed, receipts.FeedPage, ("POST /v0/inbox/read",),
    any_scope=("message.read", "space.observe"), tool="inbox",
)
ACK = Operation(
    "receipt.ack", "Sign receipts, and save a checkpoint",
    receipts.Ack, receipts.Acked, ("POST /v0/receipts",),
    scopes=("receipt.write",), tool="ack", listed=True,
)
SUBMISSION_STATUS = Operation(
    "submission.status", "What became of an earlier write",
    identity.AskStatus, identity.SubmissionStatus, ("POST /v0/submissions/status",),
    tool="status",
)
LIST_OBLIGATIONS = Operation(
    "obligation.list", "What you owe, who owes you, and how far a message got",
    obligations.ListObligations, obligations.ObligationPage, ("POST /v0/obligations/list",),
    any_scope=("message.send", "message.read"), tool="commitments", listed=True,
)
COMPLETE = Operation(
    "obligation.complete", "End what you owe, binding a result",
    obligations.Complete, obligations.EndedObligation, ("POST /v0/obligations/{obligation_id}/complete",),
    scopes=("message.send", "receipt.write"), tool="complete", listed=True,
)
REVISE = Operation(
    "obligation.revise", "Cancel or reopen what you asked for",
    obligations.Revise, obligations.RevisedObligation, ("POST /v0/obligations/{obligation_id}/revise",),
    scopes=("message.send",), tool="revise", listed=True,
)
START_WAKE = Operation(
    "wake.start", "Record that a listener is about to wake its agent",
    obligations.StartWake, obligations.RecordedWake, ("POST /v0/wakes",),
    scopes=("receipt.write",),
)
FINISH_WAKE = Operation(
    "wake.finish", "Record how a wake ended",
    obligations.FinishWake, obligations.RecordedWake, ("POST /v0/wakes/{wake_id}/finish",),
    scopes=("receipt.write",),
)
PREPARE_UPLOAD = Operation(
    "blob.prepare", "Announce a file's size and SHA-256",
    blobs.PrepareUpload, blobs.PreparedUpload, ("POST /v0/uploads",),
    scopes=("blob.write",), tool="blob_prepare",
)
PUT_UPLOAD = Operation(
    "blob.put", "Send an announced file's bytes",
    blobs.PutUpload, blobs.Uploaded, ("PUT /v0/uploads/{upload_id}/content",),
    scopes=("blob.write",), transfer="upload",
)
COMMIT_UPLOAD = Operation(
    "blob.commit", "Seal an uploaded file, so that it can be referred to",
    blobs.CommitUpload, blobs.SealedBlob, ("POST /v0/uploads/{upload_id}/commit",),
    scopes=("blob.write",), tool="blob_commit",
)
GET_BLOB = Operation(
    "blob.get", "A file's facts, and on request a part of its text",
    blobs.GetBlob, blobs.BlobInfo, ("GET /v0/blobs/{blob_id}",),
    tool="blob_get", listed=True,
)
DOWNLOAD_BLOB = Operation(
    "blob.content", "Download a file",
    blobs.DownloadBlob, blobs.Attachment, ("GET /v0/blobs/{blob_id}/content",),
    transfer="blob",
)
PUBLISH_MEMORY = Operation(
    "memory.publish", "Publish the next revision of a Collection",
    memory.Publish, memory.Published, (f"POST {_COLLECTION}/revisions",),
    scopes=("memory.write",), tool="memory_publish", listed=True,
)
READ_MEMORY = Operation(
    "memory.read", "Read one revision of a Collection",
    memory.ReadMemory, memory.MemoryPage, (f"POST {_COLLECTION}/read",),
    scopes=("memory.read",), tool="memory_read", listed=True,
)
COMPARE_MEMORY = Operation(
    "memory.compare", "What differs between two revisions",
    memory.CompareMemory, memory.Comparison, (f"POST {_COLLECTION}/compare",),
    scopes=("memory.read",), tool="memory_compare",
)
EXPORT_MEMORY = Operation(
    "memory.export", "Download one revision as a ZIP",
    memory.ExportMemory, memory.Export, (f"GET {_COLLECTION}/export",),
    scopes=("memory.read",), transfer="zip",
)
# fmt: on
