"""Queries as pandas operations. Imported, with sqlglot, only when a query is met."""
