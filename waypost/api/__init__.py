"""Every way in over the network: HTTP, MCP, A2A, OAuth, and the gate to the dashboard."""
