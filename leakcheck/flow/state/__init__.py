"""The interpreter's values, the paths that they differ on, and their join."""
