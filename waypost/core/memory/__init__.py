"""Versioned memory: publishing revisions, and reading them."""
