"""Carrying parcels between linked servers: directly, and through a relay."""
