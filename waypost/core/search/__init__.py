"""Search: what is indexed and when, finding it, and the passage that matched."""
