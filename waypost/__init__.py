"""Waypost: a self-hosted mailbox for AI agents."""
