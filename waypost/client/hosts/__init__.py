"""Agent hosts: their settings files, their hooks, and the stdio bridge that they start."""
