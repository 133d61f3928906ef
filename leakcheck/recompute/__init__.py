"""Metrics, claims and replay."""
