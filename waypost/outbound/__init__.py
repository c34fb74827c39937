"""Calls that the server makes to others. Their libraries are slow to import, so import these modules when used."""
