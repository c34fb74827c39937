"""What another machine asks for before it has a token."""
