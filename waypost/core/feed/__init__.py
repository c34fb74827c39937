"""The durable feed, places in it, and the receipts that sign its items."""
