"""Signing in, and the agents."""
