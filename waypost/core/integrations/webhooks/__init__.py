"""Webhooks: subscriptions, and the events that follow the feed to them."""
