"""Write a result in each output format."""
