"""A2A: published cards, and obligations seen as tasks."""
