"""Seats: machines whose token works only with a key that never leaves them."""
