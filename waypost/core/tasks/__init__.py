"""Tasks that several agents share: claims, leases, dependencies, notes and reservations."""
