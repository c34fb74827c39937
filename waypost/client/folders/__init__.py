"""Which agent works in which folder. Every hook asks first, so nothing here imports httpx or Pydantic."""
