"""From named paths to a result."""
