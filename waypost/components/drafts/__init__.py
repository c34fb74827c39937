"""Drafts: forms that the browser keeps, and sends once, whatever happens to the page, the line or the server."""
