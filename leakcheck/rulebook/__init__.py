"""What the rules are declared with, and what they share."""
