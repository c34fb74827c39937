"""What `waypost hook` does at each of a host's events. The host waits for it, unless it runs in the background."""
