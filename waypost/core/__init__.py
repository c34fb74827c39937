"""The rules, a module for each noun. A handler does no I/O but through its transaction, and never commits."""
