"""Python's expressions, statements and calls."""
