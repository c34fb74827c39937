"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def only(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "admin_sessions",
        sa.Column("session_id", TEXT, nullable=False),
        sa.Column("session_digest", TEXT, nullable=False),
        sa.Column("admin_secret_fingerprint", TEXT, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=False),
        sa.Column("revoked_at", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("session_id", name=op.f("pk_admin_sessions")),
        sa.UniqueConstraint("session_digest", name=op.f("uq_admin_sessions_session_digest")),
    )
    op.create_table(
        "audit_log",
        sa.Column("audit_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("operation", TEXT, nullable=False),
        sa.Column("sign_in_id", TEXT, nullable=True),
        sa.Column("actor_id", TEXT, nullable=True),
        sa.Column("token_id", TEXT, nullable=True),
        sa.Column("details", TEXT, nullable=False),
        sa.Column("retry_key", TEXT, nullable=True),
        sa.Column("content_digest", TEXT, nullable=True),
        sa.Column("result", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("audit_id", name=op.f("pk_audit_log")),
        sa.UniqueConstraint("retry_key", name=op.f("uq_audit_log_retry_key")),
    )
    op.create_index("audit_log_by_space", "audit_log", ["space_id", "audit_id"])
    op.create_table(
        "blobs",
        sa.Column("blob_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("upload_id", TEXT, nullable=True),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("size_bytes", INTEGER, autoincrement=False, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("content_type", TEXT, nullable=False),
        sa.Column("filename", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("blob_id", name=op.f("pk_blobs")),
        sa.UniqueConstraint("upload_id", name=op.f("uq_blobs_upload_id")),
    )
    op.create_index("blobs_by_actor", "blobs", ["actor_id", "state", "blob_id"])
    op.create_index("blobs_by_expiry", "blobs", ["expires_at"], **only("state IN ('announced', 'uploaded')"))
    op.create_index("blobs_by_space", "blobs", ["space_id", "state", "blob_id", "size_bytes"])
    op.create_table(
        "cards",
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=False),
        sa.Column("published_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("actor_id", name=op.f("pk_cards")),
    )
    op.create_table(
        "checkpoints",
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("read_rights", TEXT, nullable=False),
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("updated_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("consumer_id", "read_rights", name=op.f("pk_checkpoints")),
    )
    op.create_table(
        "facts",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_facts")),
    )
    op.create_table(
        "feed_events",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("item_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("item_type", TEXT, nullable=False),
        sa.Column("resource_id", TEXT, nullable=False),
        sa.Column("resource_version", INTEGER, autoincrement=False, nullable=False),
        sa.Column("producer_id", TEXT, nullable=False),
        sa.Column("audience_id", TEXT, nullable=False),
        sa.Column("thread_id", TEXT, nullable=True),
        sa.Column("committed_at", TEXT, nullable=False),
        sa.Column("data", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_feed_events")),
        sa.UniqueConstraint("item_id", name=op.f("uq_feed_events_item_id")),
    )
    op.create_index("feed_events_by_audience", "feed_events", ["audience_id", "position"])
    op.create_index("feed_events_by_producer", "feed_events", ["producer_id", "item_type", "position"])
    op.create_index("feed_events_by_thread", "feed_events", ["thread_id", "position"])
    op.create_index("feed_events_by_type", "feed_events", ["item_type", "position"])
    op.create_table(
        "item_versions",
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("item_id", TEXT, nullable=False),
        sa.Column("from_revision", INTEGER, autoincrement=False, nullable=False),
        sa.Column("until_revision", INTEGER, autoincrement=False, nullable=True),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("blob_id", TEXT, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("size_bytes", INTEGER, autoincrement=False, nullable=False),
        sa.Column("metadata_json", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "item_id", "from_revision", name=op.f("pk_item_versions")),
    )
    op.create_index("item_versions_by_blob", "item_versions", ["blob_id", "collection_id"])
    op.create_index("item_versions_by_path", "item_versions", ["collection_id", "path", "until_revision"])
    op.create_index("item_versions_by_revision", "item_versions", ["collection_id", "from_revision", "item_id"])
    op.create_index(
        "item_versions_current",
        "item_versions",
        ["collection_id", "deleted", "item_id"],
        **only("until_revision IS NULL"),
    )
    op.create_table(
        "message_attachments",
        sa.Column("blob_id", TEXT, nullable=False),
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("blob_id", "position", name=op.f("pk_message_attachments")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "messages",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("message_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("producer_id", TEXT, nullable=False),
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("in_reply_to", TEXT, nullable=True),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("committed_at", TEXT, nullable=False),
        sa.Column("erased_at", TEXT, nullable=True),
        sa.Column("recipient_ids", TEXT, nullable=False),
        sa.Column("attachment_ids", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("preview", TEXT, nullable=False),
        sa.Column("source", TEXT, nullable=True),
        sa.Column("options", TEXT, nullable=True),
        sa.Column("metadata_json", TEXT, nullable=True),
        sa.Column("body", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_messages")),
        sa.UniqueConstraint("message_id", name=op.f("uq_messages_message_id")),
    )
    op.create_index("messages_by_sender", "messages", ["producer_id", "position"])
    op.create_index("messages_by_thread", "messages", ["thread_id", "position"])
    op.create_index("messages_by_time", "messages", ["space_id", "committed_at"])
    op.create_table(
        "notification_channels",
        sa.Column("channel_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("label", TEXT, nullable=False),
        sa.Column("batch", TEXT, nullable=False),
        sa.Column("include_subject", sa.Boolean(), nullable=False),
        sa.Column("language", TEXT, nullable=False),
        sa.Column("urgent_position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("batch_position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("last_batch_at", TEXT, nullable=False),
        sa.Column("held_until", TEXT, nullable=False),
        sa.Column("failures", INTEGER, autoincrement=False, nullable=False),
        sa.Column("last_try_at", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("channel_id", name=op.f("pk_notification_channels")),
    )
    op.create_table(
        "oauth_clients",
        sa.Column("client_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("registration", TEXT, nullable=False),
        sa.Column("consented", sa.Boolean(), nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("client_id", name=op.f("pk_oauth_clients")),
    )
    op.create_table(
        "oauth_grants",
        sa.Column("grant_id", TEXT, nullable=False),
        sa.Column("client_id", TEXT, nullable=False),
        sa.Column("issuer", TEXT, nullable=False),
        sa.Column("redirect_uri", TEXT, nullable=False),
        sa.Column("redirect_uri_given", sa.Boolean(), nullable=False),
        sa.Column("client_state", TEXT, nullable=True),
        sa.Column("code_challenge", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=False),
        sa.Column("code_digest", TEXT, nullable=True),
        sa.Column("consumer_id", TEXT, nullable=True),
        sa.Column("preset", TEXT, nullable=True),
        sa.Column("token_id", TEXT, nullable=True),
        sa.Column("family_digest", TEXT, nullable=True),
        sa.Column("refresh_digest", TEXT, nullable=True),
        sa.Column("exchanged_at", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("grant_id", name=op.f("pk_oauth_grants")),
        sa.UniqueConstraint("code_digest", name=op.f("uq_oauth_grants_code_digest")),
        sa.UniqueConstraint("family_digest", name=op.f("uq_oauth_grants_family_digest")),
    )
    op.create_table(
        "obligations",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("recipient_id", TEXT, nullable=False),
        sa.Column("obligation_id", TEXT, nullable=False),
        sa.Column("asker_id", TEXT, nullable=False),
        sa.Column("expect", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("progress", INTEGER, autoincrement=False, nullable=False),
        sa.Column("path", TEXT, nullable=True),
        sa.Column("unseen_by_owner", sa.Boolean(), nullable=False),
        sa.Column("due_at", TEXT, nullable=True),
        sa.Column("notice_due_at", TEXT, nullable=True),
        sa.Column("last_wake_id", TEXT, nullable=True),
        sa.Column("closed_by_message_id", TEXT, nullable=True),
        sa.Column("result_blob_id", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("position", "recipient_id", name=op.f("pk_obligations")),
        sa.UniqueConstraint("obligation_id", name=op.f("uq_obligations_obligation_id")),
        sqlite_with_rowid=False,
    )
    op.create_index("obligations_by_deadline", "obligations", ["notice_due_at"], **only("notice_due_at IS NOT NULL"))
    op.create_index("obligations_by_expect", "obligations", ["expect", "position"], **only("expect <> 'nothing'"))
    op.create_index("obligations_by_progress", "obligations", ["progress", "position"])
    op.create_index("obligations_by_recipient", "obligations", ["recipient_id", "position"])
    op.create_index(
        "obligations_by_status",
        "obligations",
        ["status", "position", "recipient_id", "due_at"],
        **only("status <> 'closed'"),
    )
    op.create_index(
        "obligations_owed_by",
        "obligations",
        ["recipient_id", "position", "status", "due_at"],
        **only("status = 'open'"),
    )
    op.create_index(
        "obligations_owed_to",
        "obligations",
        ["asker_id", "position", "recipient_id", "status"],
        **only("status = 'open'"),
    )
    op.create_index("obligations_timed", "obligations", ["status", "position"], **only("due_at IS NOT NULL"))
    op.create_index(
        "obligations_unread", "obligations", ["recipient_id", "position", "progress"], **only("progress < 3")
    )
    op.create_index(
        "obligations_unseen", "obligations", ["recipient_id", "position", "unseen_by_owner"], **only("unseen_by_owner")
    )
    op.create_table(
        "privacy_events",
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("event_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("operation", TEXT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("message_id", TEXT, nullable=True),
        sa.Column("policy_revision", INTEGER, autoincrement=False, nullable=False),
        sa.Column("hits", TEXT, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("space_id", "event_id", name=op.f("pk_privacy_events")),
    )
    op.create_table(
        "receipts",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("receipt_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("item_id", TEXT, nullable=False),
        sa.Column("stage", TEXT, nullable=False),
        sa.Column("version", INTEGER, autoincrement=False, nullable=False),
        sa.Column("path", TEXT, nullable=True),
        sa.Column("received_at", TEXT, nullable=True),
        sa.Column("read_at", TEXT, nullable=True),
        sa.Column("processed_at", TEXT, nullable=True),
        sa.Column("audited_at", TEXT, nullable=True),
        sa.Column("updated_at", TEXT, nullable=False),
        sa.Column("change_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position", "consumer_id", name=op.f("pk_receipts")),
        sqlite_with_rowid=False,
    )
    op.create_index("receipts_by_actor", "receipts", ["actor_id", "change_id"])
    op.create_index("receipts_by_consumer", "receipts", ["consumer_id", "change_id"])
    op.create_index("receipts_by_space", "receipts", ["space_id", "change_id"])
    op.create_index("receipts_by_stage", "receipts", ["space_id", "stage", "change_id"])
    op.create_table(
        "revisions",
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("revision", INTEGER, autoincrement=False, nullable=False),
        sa.Column("producer_id", TEXT, nullable=False),
        sa.Column("mode", TEXT, nullable=False),
        sa.Column("manifest_blob_id", TEXT, nullable=True),
        sa.Column("changes", INTEGER, autoincrement=False, nullable=False),
        sa.Column("active_items", INTEGER, autoincrement=False, nullable=False),
        sa.Column("tombstones", INTEGER, autoincrement=False, nullable=False),
        sa.Column("committed_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "revision", name=op.f("pk_revisions")),
    )
    op.create_index("revisions_by_manifest", "revisions", ["manifest_blob_id"])
    op.create_table(
        "sign_in_links",
        sa.Column("code_digest", TEXT, nullable=False),
        sa.Column("admin_secret_fingerprint", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("code_digest", name=op.f("pk_sign_in_links")),
    )
    op.create_table(
        "spaces",
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("display_name", TEXT, nullable=False),
        sa.Column("source_uri", TEXT, nullable=False),
        sa.Column("owner_id", TEXT, nullable=False),
        sa.Column("owner_consumer_id", TEXT, nullable=False),
        sa.Column("system_id", TEXT, nullable=False),
        sa.Column("primary_assistant_id", TEXT, nullable=True),
        sa.Column("primary_assistant_revision", INTEGER, autoincrement=False, nullable=False),
        sa.Column("privacy_policy", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("space_id", name=op.f("pk_spaces")),
        sa.UniqueConstraint("number", name=op.f("uq_spaces_number")),
    )
    op.create_table(
        "submissions",
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("submission_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=True),
        sa.Column("operation", TEXT, nullable=False),
        sa.Column("request_id", TEXT, nullable=False),
        sa.Column("content_digest", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("resource_id", TEXT, nullable=True),
        sa.Column("error_code", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.Column("updated_at", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("space_id", "submission_id", name=op.f("pk_submissions")),
    )
    op.create_index("submissions_by_actor", "submissions", ["actor_id", "submission_id", "token_id"])
    op.create_index("submissions_by_key", "submissions", ["actor_id", "operation", "request_id"], unique=True)
    op.create_index(
        "submissions_by_operation",
        "submissions",
        ["space_id", "operation", "submission_id"],
        **only("operation <> 'message.send'"),
    )
    op.create_index(
        "submissions_by_state", "submissions", ["space_id", "state", "submission_id"], **only("state <> 'committed'")
    )
    op.create_table(
        "subscriptions",
        sa.Column("subscription_id", TEXT, nullable=False),
        sa.Column("settings_digest", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("secret", TEXT, nullable=False),
        sa.Column("event_types", TEXT, nullable=False),
        sa.Column("feed_filter", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("reason", TEXT, nullable=True),
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("held_until", TEXT, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("subscription_id", name=op.f("pk_subscriptions")),
        sa.UniqueConstraint("settings_digest", name=op.f("uq_subscriptions_settings_digest")),
    )
    op.create_index("subscriptions_by_actor", "subscriptions", ["actor_id", "subscription_id"])
    op.create_index("subscriptions_by_state", "subscriptions", ["state", "expires_at"])
    op.create_table(
        "thread_members",
        sa.Column("thread_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("history_through", INTEGER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("thread_id", "actor_id", name=op.f("pk_thread_members")),
    )
    op.create_index("thread_members_by_actor", "thread_members", ["actor_id", "history_through"])
    op.create_table(
        "wakes",
        sa.Column("wake_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("adapter", TEXT, nullable=False),
        sa.Column("message_ids", TEXT, nullable=False),
        sa.Column("started_at", TEXT, nullable=False),
        sa.Column("finished_at", TEXT, nullable=True),
        sa.Column("outcome", TEXT, nullable=True),
        sa.Column("detail", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("wake_id", name=op.f("pk_wakes")),
    )
    op.create_index("wakes_by_actor", "wakes", ["actor_id", "wake_id"])
    op.create_index("wakes_by_space", "wakes", ["space_id", "wake_id"])
    op.create_table(
        "webhook_events",
        sa.Column("subscription_id", TEXT, nullable=False),
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("item_id", TEXT, nullable=False),
        sa.Column("event_type", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("tries", INTEGER, autoincrement=False, nullable=False),
        sa.Column("next_try_at", TEXT, nullable=True),
        sa.Column("last_try_at", TEXT, nullable=True),
        sa.Column("http_status", INTEGER, autoincrement=False, nullable=True),
        sa.Column("fault", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("subscription_id", "position", name=op.f("pk_webhook_events")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "woken_messages",
        sa.Column("position", INTEGER, autoincrement=False, nullable=False),
        sa.Column("wake_id", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("position", "wake_id", name=op.f("pk_woken_messages")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "actors",
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("handle", TEXT, nullable=False),
        sa.Column("handle_key", TEXT, nullable=False),
        sa.Column("display_name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=False),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("unread_count", INTEGER, autoincrement=False, nullable=False),
        sa.Column("owed_count", INTEGER, autoincrement=False, nullable=False),
        sa.Column("limit_noticed_at", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.space_id"], name=op.f("fk_actors_space_id")),
        sa.PrimaryKeyConstraint("actor_id", name=op.f("pk_actors")),
    )
    op.create_index("actors_by_handle", "actors", ["space_id", "handle_key"], unique=True)
    op.create_table(
        "collections",
        sa.Column("collection_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("source_actor_id", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("display_name", TEXT, nullable=False),
        sa.Column("current_revision", INTEGER, autoincrement=False, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["source_actor_id"], ["actors.actor_id"], name=op.f("fk_collections_source_actor_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.space_id"], name=op.f("fk_collections_space_id")),
        sa.PrimaryKeyConstraint("collection_id", name=op.f("pk_collections")),
    )
    op.create_index("collections_by_actor", "collections", ["source_actor_id", "collection_id"])
    op.create_index("collections_by_space", "collections", ["space_id", "collection_id"])
    op.create_table(
        "consumers",
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("view", TEXT, nullable=False),
        sa.Column("feed_filter", TEXT, nullable=True),
        sa.Column("created_at", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.actor_id"], name=op.f("fk_consumers_actor_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.space_id"], name=op.f("fk_consumers_space_id")),
        sa.PrimaryKeyConstraint("consumer_id", name=op.f("pk_consumers")),
    )
    op.create_index("consumers_by_actor", "consumers", ["actor_id", "consumer_id"])
    op.create_index("consumers_by_space", "consumers", ["space_id", "consumer_id"])
    op.create_table(
        "tokens",
        sa.Column("token_id", TEXT, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("space_id", TEXT, nullable=False),
        sa.Column("actor_id", TEXT, nullable=False),
        sa.Column("consumer_id", TEXT, nullable=False),
        sa.Column("scopes", TEXT, nullable=False),
        sa.Column("grants", TEXT, nullable=False),
        sa.Column("default_recipient_id", TEXT, nullable=False),
        sa.Column("created_at", TEXT, nullable=False),
        sa.Column("expires_at", TEXT, nullable=True),
        sa.Column("secret_expires_at", TEXT, nullable=True),
        sa.Column("revoked_at", TEXT, nullable=True),
        sa.Column("last_used_at", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["actor_id"], ["actors.actor_id"], name=op.f("fk_tokens_actor_id")),
        sa.ForeignKeyConstraint(["consumer_id"], ["consumers.consumer_id"], name=op.f("fk_tokens_consumer_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.space_id"], name=op.f("fk_tokens_space_id")),
        sa.PrimaryKeyConstraint("token_id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
    )
    op.create_index("tokens_by_actor", "tokens", ["actor_id", "token_id"])
    op.create_index("tokens_by_space", "tokens", ["space_id", "token_id"])
    create_search_index()


def create_search_index() -> None:
    # Words are made in store/search_text.py, so neither engine needs to know a language.
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE search USING fts5(text, content='', columnsize=0, tokenize='ascii')")
        op.execute("CREATE TABLE search_recent (position INTEGER PRIMARY KEY, words TEXT NOT NULL)")
        return
    op.execute(
        'CREATE TABLE search (position bigint PRIMARY KEY, facets text[] COLLATE "C" NOT NULL,'
        ' words text[] COLLATE "C" NOT NULL, in_order text COLLATE "C" NOT NULL)'
    )
    op.execute("ALTER TABLE search ALTER facets SET STATISTICS 1000")
    op.execute("CREATE INDEX search_by_word ON search USING gin (facets, words)")
