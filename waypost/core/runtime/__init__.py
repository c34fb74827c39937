"""What every operation relies on: handlers, retries, staged work, cursors and the audit log."""
