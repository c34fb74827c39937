"""Invitations: one table for every kind, and what an agent's machine gets for one."""
