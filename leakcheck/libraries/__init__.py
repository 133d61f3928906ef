"""What library calls mean: declarations, their roles, and handlers for what no role says."""
