"""What lets a short command use the client without loading httpx or Pydantic, each as slow to load as Python itself."""
