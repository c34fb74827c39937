"""Commands that call the server as its owner."""
