"""The lists of a Space's records."""
