"""The inbox, reading and writing."""
