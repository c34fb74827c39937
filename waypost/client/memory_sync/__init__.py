"""Push a folder to a Collection, and pull it back. Each compares three sides: the base, the folder and the head."""
