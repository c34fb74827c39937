"""A2A 1.0 over JSON-RPC. Only `server` may be imported without the `a2a` extra."""
