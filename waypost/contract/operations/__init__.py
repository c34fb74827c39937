"""The table of operations. Routes, OpenAPI and tool schemas all come from it."""
