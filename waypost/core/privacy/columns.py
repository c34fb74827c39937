"""What each text column holds. Screening and erasure both work from `CONTENT`, and a test fails on a column left out.

To add a column of a caller's words, give it a line in `CONTENT`, and pass its row through `screening.screen_row`.
If its table has a `position`, erasing the message at that position blanks it too.
"""

from typing import Any, NamedTuple

from sqlmodel import SQLModel

from waypost.store.sql.statements import table

ERASED = "[erased]"


class Content(NamedTuple):
    # What erasing leaves in the column.
    erased: str | None = ERASED
    # The name that its writer knows it by, where that is not the column's.
    field: str | None = None


CONTENT: dict[str, dict[str, Content]] = {
    "messages": {
        "subject": Content(),
        "body": Content(field="text"),
        "body_start": Content(None, field="text"),
        "options": Content(None),
        "source": Content(None),
        "metadata_json": Content(None, field="metadata"),
        "note": Content(None),
    },
    "task_notes": {"text": Content(field="note")},
    # Erasing deletes the row.
    "reservations": {"path": Content(), "project": Content(), "note": Content(None)},
    "blobs": {"filename": Content(None), "content_type": Content("application/octet-stream")},
    "item_versions": {"path": Content(), "metadata_json": Content("{}", field="metadata")},
    "wakes": {"adapter": Content(), "detail": Content(None)},
}

# Stored answers, and the texts kept for search, repeat content that has passed the rules. Erasing covers them.
QUOTES = {"search_texts": "text", "submissions": "outcome"}

# Settings would stop working if a privacy rule rewrote them, so none does. Whoever set one changes or removes it.
SETTINGS = {
    "actors": "handle handle_key display_name description",
    "audit_log": "details result retry_key made_by",
    "backups": "path host",
    "cards": "description",
    "collections": "scope display_name description",
    "consumers": "feed_filter",
    "link_relays": "url token authority",
    "links": "name addresses code_secret private_key public_key peer_key peer_on_relay",
    "notification_channels": "url label",
    "oauth_clients": "name registration",
    "oauth_grants": "redirect_uri client_state code_challenge",
    "outsiders": "handle handle_key",
    "people": "name name_key",
    "spaces": "display_name description source_uri privacy_policy",
    "subscriptions": "url secret feed_filter",
    "tokens": "label",
}

# Ids, times and digests are known by their names.
PLAIN_ENDINGS = ("_id", "_ids", "_at", "_until", "digest", "sha256", "fingerprint")
# Waypost's own words, and choices from a fixed list.
PLAIN = {
    "actors": "kind",
    "audit_log": "operation",
    "backlog_moves": "moved",
    "blobs": "state",
    "checkpoints": "read_rights",
    "consumers": "view",
    "drafts": "file_prefix",
    "facts": "name value",
    "feed_events": "item_type data",
    "housekeeping": "last_run room",
    "invitations": "kind state role",
    "link_arrivals": "path refusal",
    "link_parcels": "kind facts",
    "link_relays": "fault",
    "links": "state last_path fault",
    "memberships": "role",
    "messages": "in_reply_to kind",
    "notification_channels": "batch language fault",
    "oauth_grants": "issuer preset",
    "obligations": "expect status path permission_input",
    "outsiders": "kind",
    "people": "language",
    "privacy_events": "operation action hits",
    "pruned_keys": "error_code",
    "receipts": "stage path",
    "revisions": "mode",
    "search_common_words": "shelf codes",
    "search_marks": "shelf",
    "seats": "last_address",
    "submissions": "operation state error_code",
    "subscriptions": "event_types state reason",
    "tokens": "scopes grants",
    "wakes": "outcome",
    "webhook_events": "event_type state fault",
}


def fields(model: type[SQLModel]) -> dict[str, str]:
    """For each column of content, the name that its writer knows it by."""
    return {name: content.field or name for name, content in CONTENT[table(model).name].items()}


def blanks(table_name: str) -> dict[str, Any]:
    """What erasing leaves in each column of content."""
    return {name: content.erased for name, content in CONTENT[table_name].items()}
