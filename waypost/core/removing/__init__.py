"""Retiring an agent, and removing a Collection or a Space. Each is begun by one call, and goes on in short steps."""
