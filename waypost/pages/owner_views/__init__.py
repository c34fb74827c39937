"""The pages under /management."""
