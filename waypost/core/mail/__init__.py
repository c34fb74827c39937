"""Messages: addressing, sending, threads, listing and search."""
