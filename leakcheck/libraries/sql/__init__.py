"""SQL: the libraries that run queries, and what their text says."""
