"""Frameworks that only wire code together. Each comes down to calls of the project's functions."""
