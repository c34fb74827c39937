"""Forgetting what is old and finished, and measuring what takes the room."""
