"""The rules behind A2A, OAuth, webhooks and notifications."""
