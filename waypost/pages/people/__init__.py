"""People: an owner's list of them, the page that an invitation leads to, and each one's own account."""
