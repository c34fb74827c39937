"""Timed work. Each module here with an `async def run(store)` runs for as long as the server does."""
