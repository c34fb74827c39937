"""The wire contract: requests, results, errors, limits and the table of operations."""
