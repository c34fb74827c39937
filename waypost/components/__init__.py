"""Shared parts of pages. Their looks are in assets/styles."""
