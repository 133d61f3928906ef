"""Rows that repeat others."""
