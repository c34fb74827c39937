"""Joining a server by an invitation's code."""
