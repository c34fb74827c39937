"""Care of a whole store, with or without a server running on it: backup, restore and check."""
