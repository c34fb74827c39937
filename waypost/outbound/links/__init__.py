"""Calls to a linked server, and to a relay."""
