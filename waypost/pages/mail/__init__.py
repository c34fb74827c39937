"""The inbox, and one message."""
