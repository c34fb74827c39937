"""Collections and their revisions."""
