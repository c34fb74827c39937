"""Telling the owner of new mail: the addresses, what is due at each, and the words."""
