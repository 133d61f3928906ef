"""What a fault costs, by training again with it and without it."""
