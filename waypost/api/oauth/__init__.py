"""The authorization server for /mcp, on the MCP SDK's handlers."""
