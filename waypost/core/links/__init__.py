"""Links to other servers: their keys, their queues, and what arrives."""
