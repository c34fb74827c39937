"""The daily backup: when one is due, whose turn it is, which to keep, and what the owner is told."""
