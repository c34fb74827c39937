"""The privacy rules."""
