"""Invitations: their code, what the owner asks for, and what a machine that joins is told."""
