"""MCP at /mcp: the operations that have a tool, for a model."""
