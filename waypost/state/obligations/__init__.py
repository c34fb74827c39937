"""How far a message got, and ending what is owed."""
