"""The roles that a declaration can give a call."""
