"""Running statements, in the same way on both engines."""
