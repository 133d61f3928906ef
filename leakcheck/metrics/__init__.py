"""Metrics, saved predictions and claimed scores."""
