"""Requests and results of the owner's API. Kept apart so that an agent's command never loads them."""
