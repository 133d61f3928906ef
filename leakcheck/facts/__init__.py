"""What is known of the code, as frozen records, and the algebra of their rows."""
