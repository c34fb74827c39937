"""Agent Cards, webhooks, OAuth consent and notifications."""
