"""People: an owner's list of them, and each one's own account."""
