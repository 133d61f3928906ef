"""Trainers that take one table, and find the label in it by name."""
