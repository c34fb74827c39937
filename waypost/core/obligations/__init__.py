"""What each recipient owes for a message, and how that ends."""
