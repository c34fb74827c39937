"""Spaces, Actors, tokens and sign-ins: who is calling, and with what rights."""
