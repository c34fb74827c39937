"""Commands that call the server with an agent's token."""
