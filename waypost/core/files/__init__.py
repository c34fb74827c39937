"""Uploads, and the sealed files that mail and memory refer to."""
