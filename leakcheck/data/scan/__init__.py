"""One pass over a table, and the summaries that it leaves."""
