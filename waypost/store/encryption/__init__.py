"""Encryption at rest. Tink encrypts files, backups and secrets, and SQLite's driver its own pages."""
