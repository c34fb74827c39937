"""Links between two servers."""
